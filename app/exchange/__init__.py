"""Bringing chats in and taking them out. Knows no Qt."""
