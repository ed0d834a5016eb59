"""One version in memory: its manifest, its words and its matrices."""
