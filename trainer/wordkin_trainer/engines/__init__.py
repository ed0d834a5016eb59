"""Ways to take the same training step."""
