"""Load a word2vec file (FILE), or write one from gensim's own format (FILE.kv TARGET). Binary files end in .bin."""

import sys

from gensim.models import KeyedVectors

source, target = sys.argv[1], sys.argv[-1]
if source.endswith(".kv"):
    KeyedVectors.load(source).save_word2vec_format(target, binary=target.endswith(".bin"))
else:
    KeyedVectors.load_word2vec_format(source, binary=source.endswith(".bin"))
