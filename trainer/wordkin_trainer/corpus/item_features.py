"""The features of the items in a run's snapshot of the catalogue."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Array, Ints
from wordkin.errors import BadInput
from wordkin.text.keys import Keys
from wordkin.text.tokenizer import Tokenizer
from wordkin.version import Version

_BATCH = 1 << 14  # items


class ItemFeatures(NamedTuple):
    """The item `keys[i]` has the features `ids[starts[i] : starts[i + 1]]`, which are places in `names`."""

    keys: list[str]
    names: list[str]  # the parent's first
    starts: Ints
    ids: Ints


def read_features(path: Path, seen: Collection[str], tokenizer: Tokenizer, parent: Version | None) -> ItemFeatures:
    """Only features that an item with events has can be learnt, so the rest go, with the items that have no others."""
    from wordkin.catalogue.item_features import features_of  # noqa: PLC0415 (Arrow, 40 ms)
    from wordkin.catalogue.journal import read_table  # noqa: PLC0415
    from wordkin.catalogue.snapshot import Catalogue  # noqa: PLC0415

    catalogue = Catalogue(read_table(path))
    inherited = Keys("features", parent.arrays).all if parent else []
    numbers = defaultdict(count(len(inherited)).__next__, zip(inherited, count()))
    ids, lengths, fields = array("i"), array("i"), catalogue.table.select(list(catalogue.columns))
    for start in range(0, len(fields), _BATCH):
        for features in map(features_of, fields.slice(start, _BATCH).to_pylist()):
            ids.extend(map(numbers.__getitem__, features))
            lengths.append(len(features))
    keys, flat = list(map(tokenizer.normalize, catalogue.keys.to_pylist())), np.asarray(ids)
    owners = np.repeat(np.arange(len(keys)), lengths)
    is_learnt = np.arange(len(numbers)) < len(inherited)
    is_learnt[flat[np.array([key in seen for key in keys], bool)[owners]]] = True
    if not is_learnt.any():
        raise BadInput(
            f"No item of the log has a value in {' or '.join(catalogue.columns)}. The log has keys such as "
            f"{next(iter(seen), '')!r:.40}, and the catalogue such as {(keys or [''])[0]!r:.40}."
        )
    is_kept = is_learnt[flat]
    sizes = np.bincount(owners[is_kept], minlength=len(keys))
    return ItemFeatures(
        keys=_chosen(keys, sizes > 0),
        names=_chosen(list(numbers), is_learnt),
        starts=np.append(0, np.cumsum(sizes[sizes > 0])),
        ids=(np.cumsum(is_learnt) - 1)[flat[is_kept]],
    )


def _chosen(names: Sequence[str], is_chosen: Array) -> list[str]:
    return [names[at] for at in np.flatnonzero(is_chosen).tolist()]
