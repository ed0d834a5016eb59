"""How good a version is, and how two differ."""

from typing import Annotated, Self

from fastapi import Query, Request, Response
from pydantic import Field, model_validator

from wordkin.config import StrictModel
from wordkin.evaluation.compare import Comparison
from wordkin.evaluation.compare import compare as compare_versions
from wordkin.evaluation.files import Analogy, Questions, RatedPair, parse_questions
from wordkin.evaluation.scores import RESTRICT_VOCAB, Evaluation, evaluate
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

    @model_validator(mode="after")
    def _something(self) -> Self:
        if not (self.analogies or self.pairs or self.files):
            raise ValueError("Give `analogies`, `pairs` or `files`.")
        return self


@router.post("/evaluate", response_model=Evaluation)
@Policy(Permission.READ)
def evaluate_model(request: Request, body: EvaluateBody, model: ModelQuery = None) -> Response:
    """Scores, each with the share of its items that the model covers."""
    sets = [(name, parse_questions(name, text)) for name, text in body.files.items()]
    if body.analogies:
        sets.append(
            ("analogies", Questions(body.analogies if isinstance(body.analogies, dict) else {"": body.analogies}, []))
        )
    if body.pairs:
        sets.append(("pairs", Questions({}, body.pairs)))
    return reply(evaluate(services(request).versions.resolve(body.model or model), sets, body.restrict_vocab))


@router.get("/compare", response_model=Comparison)
@Policy(Permission.READ)
def compare(request: Request, old: str, new: str, limit: Annotated[int, Query(ge=1, le=10_000)] = 100) -> Response:
    """Words added and dropped, and those whose neighbours changed most for their frequency."""
    load = services(request).versions.resolve
    return reply(compare_versions(load(old), load(new), limit))
