"""OpenAI's embeddings API."""

from typing import Any, Literal

from fastapi import Request, Response
from pydantic import Field, field_validator

from wordkin.config import StrictModel
from wordkin.errors import BadInput
from wordkin.queries import answers
from wordkin_app.api.bodies import (
    ModelField,
    ModelQuery,
    Words,
    reply_when_built,
)
from wordkin_app.api.routing import QUERY, new_router
from wordkin_app.api.services import services

router = new_router("queries")

_SHORT = 1000  # characters


class EmbeddingsBody(StrictModel):
    input: str | Words
    model: ModelField = None
    encoding_format: Literal["float", "base64"] = "float"
    dimensions: int | None = Field(None, description="If given, it must be the model's dim.")
    user: str | None = Field(None, description="Ignored.")

    @field_validator("input", mode="before")
    @classmethod
    def _not_token_ids(cls, given: Any) -> Any:
        if isinstance(given, list) and given and isinstance(given[0], int | list):
            raise ValueError("Send text, not token ids. In LangChain, set check_embedding_ctx_length=False.")
        return given


@router.post("/v1/embeddings", response_model=answers.Embeddings)
@QUERY
async def embeddings(request: Request, body: EmbeddingsBody, model: ModelQuery = None) -> Response:
    """One unit vector for each text: its known words, pooled, with frequent words weighted down."""
    version = await services(request).versions.get(body.model or model)
    if body.dimensions not in (None, version.dim):
        raise BadInput(f"{version.ref} has dim {version.dim}, and its vectors can't be cut to {body.dimensions}.")
    texts = [body.input] if isinstance(body.input, str) else body.input
    quick = len(texts) == 1 and len(texts[0]) <= _SHORT and version.lexicon.tokenizer.name != "korean"
    return await reply_when_built(
        lambda: answers.embeddings(version, texts, body.encoding_format == "base64"), is_quick=quick
    )
