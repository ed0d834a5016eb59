"""How good a version is, and how two differ."""

import tempfile
from pathlib import Path
from typing import Annotated, Any, Self

from fastapi import Query, Request, Response
from pydantic import Field, StrictInt, model_validator

from wordkin.config import StrictModel
from wordkin.evaluation.compare import Comparison
from wordkin.evaluation.compare import compare as compare_versions
from wordkin.evaluation.files import Analogy, Questions, RatedPair, parse_questions
from wordkin.evaluation.next_item import evaluate_sessions
from wordkin.evaluation.scores import RESTRICT_VOCAB, Evaluation, evaluate
from wordkin.runs.logs import LOG_OPTIONS, read_logs
from wordkin_app.api.access import Permission
from wordkin_app.api.bodies import (
    ModelField,
    ModelQuery,
    reply,
)
from wordkin_app.api.routing import Policy, new_router
from wordkin_app.api.services import services

router = new_router("evaluation")


class EvaluateBody(StrictModel):
    model: ModelField = None
    analogies: list[Analogy] | dict[str, list[Analogy]] | None = Field(None, description="A list, or lists by section.")
    pairs: list[RatedPair] | None = Field(None, description="Two words and their rating.")
    files: dict[str, str] = Field({}, max_length=100, description="The text of evaluation files, by name.")
    restrict_vocab: int = Field(RESTRICT_VOCAB, ge=1, description="Use only this many of the most frequent words.")
    sessions: list[list[str | StrictInt]] | None = Field(
        None, description="Later sessions, each with its oldest item first."
    )
    session_column: str | None = Field(
        None, description="With it, the `files` are event logs, read as training reads them."
    )
    item_column: str | None = None
    time_column: str | None = None
    time_format: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    null_values: list[str] | None = None
    k: int = Field(10, ge=1, le=1000, description="The length of the list that should hold the next item.")
    last_only: bool = Field(False, description="Predict only each session's last item, and not all but its first.")

    @model_validator(mode="after")
    def _something(self) -> Self:
        if not (self.analogies or self.pairs or self.files or self.sessions):
            raise ValueError("Give `analogies`, `pairs`, `sessions` or `files`.")
        return self


@router.post("/evaluate", response_model=Evaluation)
@Policy(Permission.READ)
def evaluate_model(request: Request, body: EvaluateBody, model: ModelQuery = None) -> Response:
    """Scores, each with the share of its items that the model covers."""
    version, log_options = (
        services(request).versions.resolve(body.model or model),
        body.model_dump(include=set(LOG_OPTIONS), exclude_none=True),
    )
    sets = [] if log_options else [(name, parse_questions(name, text)) for name, text in body.files.items()]
    if body.analogies:
        sets.append(
            ("analogies", Questions(body.analogies if isinstance(body.analogies, dict) else {"": body.analogies}, []))
        )
    if body.pairs:
        sets.append(("pairs", Questions({}, body.pairs)))
    evaluation = evaluate(version, sets, body.restrict_vocab) if sets else Evaluation(model=version.ref, results=[])
    with tempfile.TemporaryDirectory() as folder:
        logs: dict[str, Any] = {"sessions": body.sessions} if body.sessions else {}
        files = [(name, Path(folder, str(at))) for at, name in enumerate(body.files if log_options else ())]
        for name, path in files:
            path.write_text(body.files[name], "utf-8-sig")  # the mark keeps it from being taken for an archive
        logs |= read_logs(files, log_options)
        evaluation["results"] += evaluate_sessions(version, logs, body.k, body.last_only)["results"] if logs else []
    return reply(evaluation)


@router.get("/compare", response_model=Comparison)
@Policy(Permission.READ)
def compare(request: Request, old: str, new: str, limit: Annotated[int, Query(ge=1, le=10_000)] = 100) -> Response:
    """Words added and dropped, and those whose neighbours changed most for their frequency."""
    load = services(request).versions.resolve
    return reply(compare_versions(load(old), load(new), limit))
