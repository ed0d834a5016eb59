"""Pairs of synonyms as Solr's and Elasticsearch's rules, and as a table to review them by."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator

from wordkin.synonyms.pairs import NEAREST, Pair, find_pairs
from wordkin.text.tokenizer import JOINER
from wordkin.versions.version import Version

NONE_FOUND = "# There are no rules: "
_MOST_SYNONYMS = 8  # of one word


def rules(version: Version, *, wide: bool) -> Iterator[bytes]:
    """One way only: `a => a, b` doesn't make b's other synonyms a's. With none, a comment says why."""
    if version.lexicon.has_ids and not wide:
        yield f"{NONE_FOUND}the keys of {version.ref} are ids, and not words. Try the format `neighbors`.\n".encode()
        return
    synonyms = defaultdict(list)
    for pair in sorted(find_pairs(version, wide=wide), key=lambda pair: -pair.score):
        word, synonym = _term(version, pair.word), _term(version, pair.synonym)
        synonyms[word].append(synonym)
        synonyms[synonym].append(word)
    if not synonyms:
        further = "" if wide else " The format `synonyms-wide` needs no likeness in spelling, and has to be reviewed."
        yield (
            f"{NONE_FOUND}none of the {len(version):,} words of {version.ref} has a variant of its own spelling among its "
            f"{NEAREST} nearest. Train on more text, or with a lower min_count.{further}\n"
        ).encode()
    yield "".join(
        f"{word} => {', '.join([word, *synonyms[word][:_MOST_SYNONYMS]])}\n" for word in sorted(synonyms)
    ).encode()


def table(version: Version) -> Iterator[bytes]:
    """Every pair of the wide rules. A term starts with a letter or a digit, so no spreadsheet takes it for a formula."""
    writer = csv.writer(text := io.StringIO())
    writer.writerow([*Pair._fields, "safe"])
    for pair in find_pairs(version, wide=True):
        writer.writerow([_term(version, pair.word), _term(version, pair.synonym), *pair[2:], pair.kind != "neighbor"])
    yield text.getvalue().encode()


def _term(version: Version, word: str) -> str:
    return word.replace(JOINER, " ") if version.lexicon.tokenizer.phrases else word
