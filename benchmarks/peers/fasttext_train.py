"""Train with fastText's own library: CORPUS OUTPUT OPTIONS-AS-JSON."""

import json
import sys

import fasttext

corpus, output, options = sys.argv[1:]
model = fasttext.train_unsupervised(corpus, verbose=0, **json.loads(options))
with open(output, "wb") as file:
    file.write(f"{len(model.words)} {model.get_dimension()}\n".encode())
    for word in model.words:
        file.write(word.encode() + b" " + model.get_word_vector(word).tobytes())
