"""One user's searchable texts of one kind: their memories, or the messages of their chats."""
