"""Losses, penalties, and how they are minimised."""
