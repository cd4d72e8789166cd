"""One user's chats."""
