"""The versioned store of models."""
