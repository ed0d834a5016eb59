"""Scores on analogies and rated pairs, and comparisons of two versions."""
