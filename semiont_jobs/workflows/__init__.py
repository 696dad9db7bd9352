"""What a user asks for in one go. Every front door calls these, and none of them prints."""
