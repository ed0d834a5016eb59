"""Names of models, versions and aliases: `name@3`, `name@staging`, and `name` for `name@live`."""

import re

from wordkin.errors import BadInput

LIVE = "live"
NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
ALIAS = r"[A-Za-z][A-Za-z0-9._-]{0,63}"
VERSION = r"[1-9][0-9]{0,8}"
REF = rf"({NAME})(?:@(?:({VERSION})|({ALIAS})))?"
_RULE = "up to 64 letters, digits, dots, dashes and underscores"


def parse_ref(ref: str) -> tuple[str, int | str]:
    if not (match := re.fullmatch(REF, ref)):
        raise BadInput(f"{ref!r} does not name a model. Write name, name@3 or name@alias, with {_RULE}.")
    return match[1], int(match[2]) if match[2] else match[3] or LIVE


def check_name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise BadInput(f"{name!r} can't be a model's name. Use {_RULE}, starting with a letter or a digit.")
    return name


def check_alias(alias: str) -> str:
    if not re.fullmatch(ALIAS, alias):
        raise BadInput(f"{alias!r} can't be an alias. Use {_RULE}, starting with a letter.")
    return alias
