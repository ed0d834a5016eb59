"""Load gensim's own format and answer once: FILE WORD."""

import sys

from gensim.models import KeyedVectors

print(KeyedVectors.load(sys.argv[1]).most_similar(sys.argv[2]))
