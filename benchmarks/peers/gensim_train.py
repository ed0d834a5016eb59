"""Train with gensim on its fastest path, `corpus_file`: CORPUS OUTPUT OPTIONS-AS-JSON."""

import json
import sys

from gensim.models import Word2Vec

corpus, output, options = sys.argv[1:]
Word2Vec(corpus_file=corpus, **json.loads(options)).wv.save_word2vec_format(output, binary=True)
