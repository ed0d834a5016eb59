"""Real processes, planted corpora and reference steps. The benchmarks use them too."""
