"""Files to text with positions."""
