"""Asks for a training run, and follows the child process that does it."""
