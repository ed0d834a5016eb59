"""Loads a fastText model with gensim, and prints a word's nearest: MODEL WORD."""

import sys

from gensim.models.fasttext import load_facebook_vectors

print(load_facebook_vectors(sys.argv[1]).most_similar(sys.argv[2], topn=1)[0][0])
