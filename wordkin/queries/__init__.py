"""The questions that a version answers."""
