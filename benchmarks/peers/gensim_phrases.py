"""Find and apply phrases of up to four words with gensim, by the same score: CORPUS. Prints how many it found."""

import re
import sys

from gensim.models.phrases import Phrases

with open(sys.argv[1], encoding="utf-8") as file:
    sentences = [re.findall(r"[^\W_]+(?:['-][^\W_]+)*", line.lower()) for line in file]
for _ in range(2):
    phrases = Phrases(sentences, min_count=5, threshold=0.5, scoring="npmi").freeze()
    sentences = [phrases[sentence] for sentence in sentences]
print(len({word for sentence in sentences for word in sentence if "_" in word}))
