"""Logs are JSON, one object a line, on stderr. They hold no key, no query word and no corpus text."""

import logging
import sys
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

_logger = logging.getLogger("wordkin")
_LEVELS = {name.lower(): number for name, number in logging.getLevelNamesMapping().items()}


def log(event: str, level: str = "info", **fields: Any) -> None:
    """Goes around `logging`'s records, which would cost as much as a whole lookup."""
    if _logger.isEnabledFor(_LEVELS.get(level, logging.ERROR)):
        line = orjson.dumps({"time": datetime.now(UTC), "level": level, "event": event, **fields}, default=str)
        with suppress(OSError):  # a full disk must not stop the answers
            sys.stderr.write(line.decode() + "\n")


class _Libraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log(self.format(record).encode(errors="replace").decode(), record.levelname.lower(), logger=record.name)


def start_logging(level: str) -> None:
    logging.basicConfig(
        level=max(_LEVELS[level], logging.WARNING), handlers=[_Libraries()], format="%(message)s", force=True
    )
    logging.getLogger("dbos").handlers[:] = logging.root.handlers
    logging.getLogger("dbos").propagate = False
    logging.captureWarnings(True)
    _logger.setLevel(_LEVELS[level])
