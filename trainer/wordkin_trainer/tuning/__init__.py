"""Holds out a log's latest sessions, picks settings on half of them, and reports on the other half."""
