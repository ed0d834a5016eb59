"""Korean morphemes, through Kiwi: particles and endings are dropped, so 서울은 and 서울에서 both count as 서울."""

import importlib.util
import os
from functools import cache
from textwrap import wrap
from typing import Any

from wordkin.errors import BadInput

_PREDICATES = ("VV", "VA", "VX", "VCN")  # kept in their dictionary form, as 먹다
_KEPT = ("N", "M", "XR", "IC", "SL", "SH", "SN", "UN", *_PREDICATES)
_LONGEST = 4000  # characters analysed at once


def require_kiwi() -> None:
    if not importlib.util.find_spec("kiwipiepy"):
        raise BadInput(
            "The korean tokenizer needs Kiwi. Install Wordkin with its `korean` extra: pip install '.[korean]'"
        )


@cache
def _kiwi(process: int) -> Any:
    """Its threads don't survive a fork, so each process has its own."""
    require_kiwi()
    from kiwipiepy import Kiwi  # noqa: PLC0415 (56 ms, and it is optional)

    # Its dictionary of multi-word names would make tokens that hold spaces.
    return Kiwi(num_workers=-1, load_multi_dict=False)


def morphemes(text: str) -> list[str]:
    """As `Tokenizer.split`. A morpheme's reading depends on its neighbours, so whole lines are analysed."""
    lines = [wrap(line, _LONGEST) if len(line) > _LONGEST else [line] for line in text.split("\0")]
    analyses = _kiwi(os.getpid()).tokenize(piece for line in lines for piece in line)
    tokens: list[str] = []
    for line in lines:
        for _ in line:
            tokens += (
                token.form + "다" if token.tag.startswith(_PREDICATES) else token.form
                for token in next(analyses)
                if token.tag.startswith(_KEPT)
            )
        tokens.append("\0")
    return tokens[:-1]
