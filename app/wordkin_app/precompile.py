"""Compiles the kernels for this CPU and the default dim, so that no user waits for that: python -m wordkin_app.precompile"""

import tempfile
from pathlib import Path

import wordkin

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus.txt")
        corpus.write_text("".join(f"new york word{number}\n" for number in range(1000)))
        wordkin.train(
            corpus, models=folder, progress=False, epochs=1, min_count=1, phrases=True, subwords=True
        ).index.warm()
        sessions = [[number % 700, number % 700 + 1, number % 700 + 2] for number in range(3000)]
        wordkin.train(sessions, "log", folder, progress=False, architecture="session", epochs=2).view.ranker.warm()
