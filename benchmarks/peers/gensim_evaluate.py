"""Score gensim's own format on analogies: FILE.kv QUESTIONS. It prints the accuracy, and that call's seconds."""

import sys
import time

from gensim.models import KeyedVectors

keyed, began = KeyedVectors.load(sys.argv[1]), time.perf_counter()
print(keyed.evaluate_word_analogies(sys.argv[2], restrict_vocab=30_000)[0], time.perf_counter() - began)
