"""OpenAI's embeddings API."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Request, Response
from pydantic import Field, field_validator
from typing_extensions import TypedDict

from wordkin.config import StrictModel
from wordkin.errors import BadInput, Damaged, NotFound
from wordkin.queries import answers
from wordkin.queries.pooling import ForUnknown
from wordkin.store.registry import Store
from wordkin_app.api.access import Permission
from wordkin_app.api.answering import Cost, answer, model_for
from wordkin_app.api.bodies import MAX_BATCH, ModelField, ModelQuery, reply
from wordkin_app.api.routing import QUERY, Policy, new_router
from wordkin_app.api.services import services

router = new_router("queries")

_TOKEN, _SHORT, _LONG = 6, 1000, 100_000  # characters


Texts = Annotated[list[str | list[str]], Field(min_length=1, max_length=MAX_BATCH)]


class EmbeddingsBody(StrictModel):
    input: Texts = Field(description="A text, or a list of texts or of lists of tokens.")
    unknown: ForUnknown | None = Field(None, description="For a text with no known word. Unset: as the server is set.")
    model: ModelField = None
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = Field(None, description="If given, it must be the model's dim.")
    user: str | None = Field(None, description="Ignored.")

    @field_validator("input", mode="before", json_schema_input_type=str | Texts)
    @classmethod
    def _texts(cls, given: Any) -> Any:
        first = given[0] if isinstance(given, list) and given else None
        if isinstance(first[0] if isinstance(first, list) and first else first, int):
            raise ValueError("Send text, not token ids. In LangChain, set check_embedding_ctx_length=False.")
        return [given] if isinstance(given, str) else given


class OpenAiModel(TypedDict):
    id: str
    object: Literal["model"]
    created: int
    owned_by: str


class OpenAiModels(TypedDict):
    object: Literal["list"]
    data: list[OpenAiModel]


@router.post("/v1/embeddings", response_model=answers.Embeddings)
@QUERY
async def embeddings(request: Request, body: EmbeddingsBody, model: ModelQuery = None) -> Response:
    """One unit vector for each text: its known words, pooled, with frequent words weighted down."""
    asked, texts = await model_for(request, body.model or model, {"new_items": False}), body.input
    if body.dimensions not in (None, asked.dim):
        raise BadInput(
            f"{asked.ref} has dim {asked.dim}, and its vectors can't be cut to {body.dimensions}.", option="dimensions"
        )
    unknown = body.unknown or ("placeholder" if services(request).settings.embed_placeholders else "error")
    base64 = body.encoding_format == "base64"
    length = sum(len(text) * (1 if isinstance(text, str) else _TOKEN) for text in texts) + _SHORT // 10 * (
        len(texts) - 1
    )
    is_quick = (
        length <= _SHORT and asked.version.tokenizer.name != "korean" and "ngram_vectors" not in asked.version.arrays
    )
    cost: Cost = "quick" if is_quick else "small" if length <= _LONG else "large"
    return await answer(request, cost, lambda: answers.embeddings(asked.view, texts, unknown, base64=base64))


def _as_openai(store: Store, ref: str) -> OpenAiModel:
    manifest = store.describe(ref)["manifest"]
    created = int(datetime.fromisoformat(manifest["created"]).timestamp()) if manifest else 0
    return OpenAiModel(id=ref, object="model", created=created, owned_by="wordkin")


@router.get("/v1/models", response_model=OpenAiModels)
@Policy(Permission.READ)
def models(request: Request) -> Response:
    """The models that have a live version."""
    store, found = services(request).settings.store, []
    for name in store.names():
        try:
            found.append(_as_openai(store, name))
        except (NotFound, Damaged):
            continue
    return reply(OpenAiModels(object="list", data=found))


@router.get("/v1/models/{ref}", response_model=OpenAiModel)
@Policy(Permission.READ)
def one_model(request: Request, ref: str) -> Response:
    return reply(_as_openai(services(request).settings.store, ref))
