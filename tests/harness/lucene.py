"""Real Lucene, from Debian's `liblucene8-java` and a JDK."""

import shutil
import subprocess
import tempfile
from pathlib import Path

JARS = [jar for part in ("core", "analyzers-common") for jar in Path("/usr/share/java").glob(f"lucene-{part}-8*.jar")]
IS_INSTALLED = len(JARS) >= 2 and bool(shutil.which("javac"))


def search(documents, queries, synonyms="", stemming=False):
    """For each query, BM25's scores by document, the best first. It raises if Lucene refuses the synonyms."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("synonyms", "documents", "queries")]
        lines = ("".join(" ".join(text.split()) + "\n" for text in texts) for texts in (documents, queries))
        for file, text in zip(files, (synonyms, *lines), strict=True):
            file.write_text(text, encoding="utf-8")
        command = ["java", "-cp", ":".join(map(str, JARS)), Path(__file__).with_name("Search.java")]
        printed = subprocess.check_output([*command, "english" if stemming else "standard", *files], text=True)
    hits = ((hit.split(":") for hit in line.split()) for line in printed.splitlines())
    return [{int(document): float(score) for document, score in found} for found in hits]
