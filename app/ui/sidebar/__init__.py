"""The left of the window: pins, chats and search."""
