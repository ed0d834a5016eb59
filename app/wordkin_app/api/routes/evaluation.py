"""How good a version is, and how two differ."""

from typing import Annotated, Self

from fastapi import Query, Request, Response
from pydantic import Field, model_validator

from wordkin.config import Strict
from wordkin.evaluation.compare import Comparison
from wordkin.evaluation.files import Analogy, Questions, RatedPair, parse_questions
from wordkin.evaluation.scores import RESTRICT_VOCAB, Evaluation, evaluate
from wordkin_app.api.context import ModelField, ModelQuery, new_router, reply, services

router = new_router("evaluation")


class EvaluateBody(Strict):
    model: ModelField = None
    analogies: list[Analogy] | dict[str, list[Analogy]] | None = Field(None, description="A list, or lists by section.")
    pairs: list[RatedPair] | None = Field(None, description="Two words and their rating.")
    files: dict[str, str] = Field({}, max_length=100, description="The text of evaluation files, by name.")
    restrict_vocab: int = Field(RESTRICT_VOCAB, ge=1, description="Use only this many of the most frequent words.")

    @model_validator(mode="after")
    def _something(self) -> Self:
        if not (self.analogies or self.pairs or self.files):
            raise ValueError("Give `analogies`, `pairs` or `files`.")
        return self


@router.post("/evaluate", response_model=Evaluation)
def evaluate_model(request: Request, body: EvaluateBody, model: ModelQuery = None) -> Response:
    """Scores, each with the share of its items that the model covers."""
    sets = [(name, parse_questions(name, text)) for name, text in body.files.items()]
    if body.analogies:
        sets.append(
            ("analogies", Questions(body.analogies if isinstance(body.analogies, dict) else {"": body.analogies}, []))
        )
    if body.pairs:
        sets.append(("pairs", Questions({}, body.pairs)))
    return reply(evaluate(services(request).serving.resolve(body.model or model), sets, body.restrict_vocab))


@router.get("/compare", response_model=Comparison)
def compare(request: Request, old: str, new: str, limit: Annotated[int, Query(ge=1, le=10_000)] = 100) -> Response:
    """Words added and dropped, and those whose neighbours changed most for their frequency."""
    load = services(request).serving.resolve
    return reply(load(old).compare(load(new), limit))
