"""Scores a version on whatever it is given: analogies, rated pairs, later sessions, or files of any of those."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from typing_extensions import TypedDict

from wordkin.errors import BadInput
from wordkin.evaluation.next_item import Episode, rows_or_marks, score_sessions
from wordkin.evaluation.questions import Questions, read_questions
from wordkin.evaluation.scores import AnalogyScores, PairScores, Scorer
from wordkin.manifest import NextItemScores
from wordkin.options import Analogy, RatedPair
from wordkin.queries.view import View
from wordkin.search.sessions import latest
from wordkin.tables.sql import given_or_query

if TYPE_CHECKING:
    from wordkin.config import TrainConfig

# ruff: noqa: PLC0415 (pydantic, Arrow and DuckDB, which only a log needs)

LOG_OPTIONS = (
    "session_column",
    "item_column",
    "time_column",
    "customer_column",
    "time_format",
    "delimiter",
    "header",
    "null_values",
    "encoding",
)
_NAME_THE_COLUMNS = "To score on an event log, name the session_column and the item_column."

Analogies = Sequence[Analogy] | Mapping[str, Sequence[Analogy]]  # a list, or lists by section


class SessionScores(NextItemScores):
    kind: Literal["sessions"]
    name: str


class Evaluation(TypedDict):
    model: str
    results: list[AnalogyScores | PairScores | SessionScores]


@contextmanager
def named_files(
    files: Sequence[str | os.PathLike[str] | Mapping[str, Path]], sql: str | None, suffix: str
) -> Iterator[dict[str, Path]]:
    """The files, or in their place the rows of `sql`, as a file with that suffix."""
    if sql is None:
        yield _by_name(files)
        return
    with given_or_query(files or None, sql).as_file(suffix) as path:
        yield {"sql": path}


def _by_name(files: Iterable[str | os.PathLike[str] | Mapping[str, Path]]) -> dict[str, Path]:
    """By each file's name, with its folder if two are named alike. A mapping has names already."""
    paths = [Path(file) for file in files if not isinstance(file, Mapping)]
    are_distinct = len({path.name for path in paths}) == len(paths)
    named = {name: path for file in files if isinstance(file, Mapping) for name, path in file.items()}
    return {path.name if are_distinct else str(path): path for path in paths} | named


def evaluate(
    view: View,
    files: Mapping[str, Path],
    *,
    analogies: Analogies | None,
    pairs: Sequence[RatedPair] | None,
    restrict_vocab: int | None,
    sessions: Iterable[Iterable[str | int]] | None,
    log_options: Mapping[str, Any],
    k: int,
    last_only: bool,
    repeats: bool,
) -> Evaluation:
    """With `log_options`, the files are event logs."""
    sets, logs = dict[str, Questions](), dict[str, Iterable[Episode]]()
    if sessions is not None:
        each = (rows_or_marks(view, items) for items in sessions)
        logs["sessions"] = (Episode(rows, 1 if last_only else len(rows)) for rows in each)
    for name, path in files.items():
        if log_options:
            logs[name] = _episodes_of_log(view, name, path, log_options, last_only)
        else:
            sets[name] = _read_questions(view, path, name)
    if analogies:
        sections = analogies if isinstance(analogies, Mapping) else {"": analogies}
        sets["analogies"] = Questions({title: list(part) for title, part in sections.items()}, [])
    if pairs:
        sets["pairs"] = Questions({}, list(pairs))
    evaluation = Evaluation(model=view.ref, results=[*_score_questions(view, sets, restrict_vocab)] if sets else [])
    for name, log in logs.items():
        if not (scores := score_sessions(view, log, k, repeats=bool(repeats)))["cases"]:
            raise BadInput(
                f"No session of {name} has two items{'' if repeats else ' that differ'}, so there is nothing to predict."
            )
        evaluation["results"].append(SessionScores(kind="sessions", name=name, **scores))
    return evaluation


def _read_questions(view: View, path: Path, name: str) -> Questions:
    try:
        return read_questions(path, name)
    except BadInput as error:
        if not view.version.is_session_model:
            raise
        raise BadInput(f"{error.message} {_NAME_THE_COLUMNS}", option="session_column") from None


def _score_questions(
    view: View, sets: Mapping[str, Questions], restrict_vocab: int | None
) -> list[AnalogyScores | PairScores]:
    scorer = Scorer(view, restrict_vocab)
    results = [
        scorer.pairs(q.pairs, name) if q.pairs else scorer.analogies(q.sections, name) for name, q in sets.items()
    ]
    for result, questions in zip(results, sets.values(), strict=True):
        result["columns"] = list(questions.columns)
    if view.version.is_session_model and not any(result["covered"] for result in results):
        raise BadInput(
            f"No analogy or rated pair has items that {view.ref} knows. {_NAME_THE_COLUMNS}",
            option="session_column",
        )
    return results


def _episodes_of_log(
    view: View, name: str, path: Path, options: Mapping[str, Any], last_only: bool
) -> Iterator[Episode]:
    """A session's history is what the file has of its customer before it."""
    from wordkin.tables.events import NO_CUSTOMER, open_log_files

    with open_log_files({name: path}, log_config(options)) as log:
        rows = np.array(rows_or_marks(view, log.items), int)
        history: Sequence[list[int]] = ()
        previous = NO_CUSTOMER
        for customer, items in log.each_session(by_customer=True):
            history = latest(history) if customer == previous != NO_CUSTOMER else ()
            session, previous = rows[items].tolist(), customer
            yield Episode(session, 1 if last_only else len(session), history)
            history = [*history, session]


def log_config(options: Mapping[str, Any]) -> "TrainConfig":
    from wordkin.config import TrainConfig

    config = TrainConfig.parse(options)
    if not config.session_column or not options.keys() <= set(LOG_OPTIONS):
        raise BadInput(f"An event log needs session_column and item_column, and takes only: {', '.join(LOG_OPTIONS)}.")
    return config
