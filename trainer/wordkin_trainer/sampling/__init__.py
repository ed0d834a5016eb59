"""Token ids to examples and negatives."""
