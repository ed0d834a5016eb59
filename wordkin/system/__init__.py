"""The machine's resources: cores, memory and processes."""
