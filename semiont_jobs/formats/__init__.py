"""Files to text, and annotations to other formats."""
