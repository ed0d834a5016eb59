"""Files to token ids."""
