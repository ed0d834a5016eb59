"""Load a word2vec file (FILE), or write one from gensim's own format (FILE.kv TARGET). Binary files end in .bin.

It prints the seconds of that call alone.
"""

import sys
import time

from gensim.models import KeyedVectors

source, target = sys.argv[1], sys.argv[-1]
keyed = KeyedVectors.load(source) if source.endswith(".kv") else None
began = time.perf_counter()
if keyed:
    keyed.save_word2vec_format(target, binary=target.endswith(".bin"))
else:
    KeyedVectors.load_word2vec_format(source, binary=source.endswith(".bin"))
print(time.perf_counter() - began)
