"""How good a version is, and how two differ."""

import re
import tempfile
from itertools import islice
from pathlib import Path
from typing import Annotated, Self

from fastapi import Query, Request, Response
from pydantic import Field, StrictInt, model_validator

from wordkin.config import MAX_QUESTIONS, StrictModel
from wordkin.errors import TooLarge
from wordkin.evaluation import compare as comparing
from wordkin.evaluation.evaluate import LOG_OPTIONS, Evaluation
from wordkin.evaluation.scores import RESTRICT_VOCAB
from wordkin.model import Model
from wordkin.options import Analogy, RatedPair
from wordkin.queries.recommend import MAX_SESSION
from wordkin_app.api.answering import answer, model_for
from wordkin_app.api.bodies import ModelField, ModelQuery
from wordkin_app.api.lanes import while_connected
from wordkin_app.api.routing import QUERY, new_router
from wordkin_app.api.services import services

router = new_router("evaluation")

_LINE = re.compile(r"\S[^\r\n]*")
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
    customer_column: str | None = None
    time_format: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    null_values: list[str] | None = Field(None, max_length=100)
    k: int = Field(10, ge=1, le=1000, description="The length of the list that should hold the next item.")
    last_only: bool = Field(False, description="Predict only each session's last item, and not all but its first.")
    repeats: bool = Field(False, description="Also predict items that their session already has, as papers do.")

    @model_validator(mode="after")
    def _something(self) -> Self:
        if not (self.analogies or self.pairs or self.files or self.sessions):
            raise ValueError("Give `analogies`, `pairs`, `sessions` or `files`.")
        return self


@router.post("/evaluate", response_model=Evaluation)
@QUERY
async def evaluate_model(request: Request, body: EvaluateBody, model: ModelQuery = None) -> Response:
    """Scores, each with the share of its items that the model covers."""
    asked = await model_for(request, body.model or model, {"new_items": False})
    return await answer(request, "large", lambda: _evaluate(asked, body))


def _evaluate(model: Model, body: EvaluateBody) -> Evaluation:
    if not (log_options := body.model_dump(include=set(LOG_OPTIONS), exclude_none=True)):
        _check_count(body)
    with tempfile.TemporaryDirectory() as folder:
        files = {name: Path(folder, str(at)) for at, name in enumerate(body.files)}
        for name, path in files.items():
            path.write_text(body.files[name].removeprefix("\ufeff"), "utf-8-sig")  # with the mark, it is no archive
        return model.evaluate(
            files,
            analogies=body.analogies,
            pairs=body.pairs,
            restrict_vocab=body.restrict_vocab,
            sessions=body.sessions or None,
            k=body.k,
            last_only=body.last_only,
            repeats=body.repeats,
            **log_options,
        )


def _check_count(body: EvaluateBody) -> None:
    """A file's lines are counted before it is read."""
    sections = body.analogies.values() if isinstance(body.analogies, dict) else [body.analogies or ()]
    lines = (line for text in body.files.values() for line in _LINE.finditer(text))
    in_files = sum(line[0][0] not in ":#" for line in islice(lines, 2 * MAX_QUESTIONS))
    if next(lines, None) or in_files + sum(map(len, sections)) + len(body.pairs or ()) > MAX_QUESTIONS:
        raise TooLarge(f"A request has up to {MAX_QUESTIONS:,} analogies and rated pairs. Split it.")


@router.get("/compare", response_model=comparing.Comparison)
@QUERY
async def compare(
    request: Request,
    old: str,
    new: str,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    words: Annotated[
        list[str] | None, Query(max_length=1000, description="Show these words. Repeat it for each.")
    ] = None,
    min_count: Annotated[
        int | None, Query(ge=1, le=2**53, description="Judge only words that both saw so often.")
    ] = None,
) -> Response:
    """Words added and dropped, and those whose neighbours changed most for their frequency."""
    before, after = [(await model_for(request, ref, {"new_items": False})).view for ref in (old, new)]
    least = comparing.count_needed(before, after, min_count)
    found = await while_connected(request, services(request).once(comparing.differences, before, after, least))
    return await answer(request, "large", lambda: comparing.compare(before, after, found, limit, words))
