"""What is kept of an inspection."""
