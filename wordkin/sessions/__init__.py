"""Ranks the items that may come next in a session."""
