"""Which words are related, by WordNet 3.0 (Princeton University). Debian has it as wordnet-base."""

from collections import defaultdict
from pathlib import Path

FOLDER = Path("/usr/share/wordnet")
_PARTS = {"noun": "n", "verb": "v", "adj": "a", "adv": "r"}
_ENDINGS = [("s", ""), ("es", ""), ("ies", "y")]
_ENDINGS += [(ending, stem) for ending in ("ed", "ing", "er", "est") for stem in ("", "e")]
# After a link to a hypernym or a similar adjective, or to a hyponym, the kinds of link that may be followed further.
_ONWARD = dict.fromkeys(("@", "@i", "&"), ("~", "~i", "&", "@")) | {"~": ("~",)}


def _synsets(path):
    """Each one's offset, its words, and its links as (kind, (part of speech, offset))."""
    for line in path.read_text("latin-1").splitlines():
        if not line.startswith(" "):
            cells = line.split("|")[0].split()
            end = 4 + 2 * int(cells[3], 16)
            words = {word for cell in cells[4:end:2] if (word := cell.split("(")[0].lower()).isalpha()}
            places = range(end + 1, end + 1 + 4 * int(cells[end]), 4)
            yield cells[0], words, [(cells[at], (cells[at + 2].replace("s", "a"), cells[at + 1])) for at in places]


class WordNet:
    """Two words are related if they share a synset, are one link apart, are siblings, or are two hyponyms apart."""

    def __init__(self):
        members, links, self._irregular, self._related = {}, {}, defaultdict(set), defaultdict(set)
        for name, part in _PARTS.items():
            for offset, words, own_links in _synsets(FOLDER / f"data.{name}"):
                members[part, offset], links[part, offset] = words, own_links
            for form, *lemmas in map(str.split, (FOLDER / f"{name}.exc").read_text().splitlines()):
                self._irregular[form].update(lemmas)
        for synset, words in members.items():
            near = {synset}
            for kind, other in links[synset]:
                near |= {other, *(third for how, third in links[other] if how in _ONWARD.get(kind, ()))}
            related = set().union(*(members[one] for one in near))
            for word in words:
                self._related[word] |= related

    def lemmas(self, word):
        cut = (word[: -len(end)] + stem for end, stem in _ENDINGS if word.endswith(end) and len(word) > len(end) + 2)
        return {form for form in (word, *self._irregular.get(word, ()), *cut) if form in self._related}

    def related(self, word):
        """The lemmas that are related to any of the word's."""
        return set().union(*(self._related[lemma] for lemma in self.lemmas(word)))
