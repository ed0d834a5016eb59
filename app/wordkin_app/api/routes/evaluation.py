"""How good a version is, and how two differ."""

import tempfile
from pathlib import Path
from typing import Annotated, Any, Self

from fastapi import Query, Request, Response
from pydantic import Field, StrictInt, model_validator

from wordkin.config import MAX_QUESTIONS, StrictModel
from wordkin.errors import TooLarge
from wordkin.evaluation.compare import Comparison, differences
from wordkin.evaluation.compare import compare as compare_versions
from wordkin.evaluation.event_logs import LOG_OPTIONS, read_logs
from wordkin.evaluation.next_item import evaluate_sessions
from wordkin.evaluation.questions import Questions, parse_questions
from wordkin.evaluation.scores import RESTRICT_VOCAB, Evaluation, evaluate
from wordkin.options import Analogy, RatedPair
from wordkin.queries.recommend import MAX_SESSION
from wordkin.version import Version
from wordkin_app.api.bodies import (
    ModelField,
    ModelQuery,
    reply_when_built,
)
from wordkin_app.api.lanes import while_connected
from wordkin_app.api.routing import QUERY, new_router
from wordkin_app.api.services import services

router = new_router("evaluation")

Analogies = Annotated[list[Analogy], Field(max_length=MAX_QUESTIONS)]


class EvaluateBody(StrictModel):
    model: ModelField = None
    analogies: Analogies | Annotated[dict[str, Analogies], Field(max_length=1000)] | None = Field(
        None, description="A list, or lists by section."
    )
    pairs: list[RatedPair] | None = Field(None, max_length=MAX_QUESTIONS, description="Two words and their rating.")
    files: dict[str, str] = Field({}, max_length=100, description="The text of evaluation files, by name.")
    restrict_vocab: int = Field(RESTRICT_VOCAB, ge=1, description="Use only this many of the most frequent words.")
    sessions: list[Annotated[list[str | StrictInt], Field(max_length=MAX_SESSION)]] | None = Field(
        None, max_length=MAX_QUESTIONS, description="Later sessions, each with its oldest item first."
    )
    session_column: str | None = Field(
        None, description="With it, the `files` are event logs, read as training reads them."
    )
    item_column: str | None = None
    time_column: str | None = None
    time_format: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    null_values: list[str] | None = Field(None, max_length=100)
    k: int = Field(10, ge=1, le=1000, description="The length of the list that should hold the next item.")
    last_only: bool = Field(False, description="Predict only each session's last item, and not all but its first.")

    @model_validator(mode="after")
    def _something(self) -> Self:
        if not (self.analogies or self.pairs or self.files or self.sessions):
            raise ValueError("Give `analogies`, `pairs`, `sessions` or `files`.")
        return self


@router.post("/evaluate", response_model=Evaluation)
@QUERY
async def evaluate_model(request: Request, body: EvaluateBody, model: ModelQuery = None) -> Response:
    """Scores, each with the share of its items that the model covers."""
    version = await services(request).versions.get(body.model or model)
    return await reply_when_built(request, lambda: _evaluate(version, body), "large")


def _evaluate(version: Version, body: EvaluateBody) -> Evaluation:
    log_options = body.model_dump(include=set(LOG_OPTIONS), exclude_none=True)
    _check_count(0 if log_options else sum(text.count("\n") + text.count("\r") for text in body.files.values()) // 2)
    sets = [] if log_options else [(name, parse_questions(name, text)) for name, text in body.files.items()]
    if body.analogies:
        sets.append(
            ("analogies", Questions(body.analogies if isinstance(body.analogies, dict) else {"": body.analogies}, []))
        )
    if body.pairs:
        sets.append(("pairs", Questions({}, body.pairs)))
    _check_count(sum(len(pairs) + sum(map(len, sections.values())) for _, (sections, pairs) in sets))
    evaluation = evaluate(version, sets, body.restrict_vocab) if sets else Evaluation(model=version.ref, results=[])
    with tempfile.TemporaryDirectory() as folder:
        logs: dict[str, Any] = {"sessions": body.sessions} if body.sessions else {}
        files = [(name, Path(folder, str(at))) for at, name in enumerate(body.files if log_options else ())]
        for name, path in files:
            path.write_text(body.files[name], "utf-8-sig")  # the mark keeps it from being taken for an archive
        logs |= read_logs(files, log_options)
        evaluation["results"] += evaluate_sessions(version, logs, body.k, body.last_only)["results"] if logs else []
    return evaluation


def _check_count(questions: int) -> None:
    if questions > MAX_QUESTIONS:
        raise TooLarge(
            f"A request has up to {MAX_QUESTIONS:,} analogies and rated pairs. Split it, or use `wordkin evaluate`."
        )


@router.get("/compare", response_model=Comparison)
@QUERY
async def compare(
    request: Request, old: str, new: str, limit: Annotated[int, Query(ge=1, le=10_000)] = 100
) -> Response:
    """Words added and dropped, and those whose neighbours changed most for their frequency."""
    before, after = [await services(request).versions.get(ref) for ref in (old, new)]
    found = await while_connected(request, services(request).once(differences, before, after))
    return await reply_when_built(request, lambda: compare_versions(before, after, limit, found), "large")
