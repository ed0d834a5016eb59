"""Training jobs."""

import shutil
from pathlib import Path
from typing import Annotated, Any, Self

import orjson
from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import ConfigDict, Field, StrictInt, field_validator, model_validator
from typing_extensions import TypedDict

from wordkin.config import TrainConfig
from wordkin.errors import BadInput
from wordkin.store.registry import check_name, parse_ref
from wordkin.store.run_request import Source, check_columns, write_request
from wordkin.store.runs import SENTENCE_SHAPE, write_sentences
from wordkin.system.disk import replacing
from wordkin.text.keys import as_list
from wordkin_app.api.bodies import (
    reply,
)
from wordkin_app.api.routing import JOBS, Policy, new_router
from wordkin_app.api.services import services
from wordkin_app.jobs.queue import Job

router = new_router("training")


class TrainBody(TrainConfig):
    """One of `text`, `sentences` and `corpus`, and any training options."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"model": "example", "text": "I read sci-fi books"}]})

    model: str | None = Field(None, description="The name to publish under. Left out, the default model.")
    text: str | None = Field(None, description="A line end is a boundary.")
    sentences: list[list[str | StrictInt]] | None = Field(
        None, max_length=2_000_000, description="Lists of tokens, taken as they are."
    )
    corpus: str | Annotated[list[str], Field(min_length=1, max_length=1000)] | None = Field(
        None, description="The name of a file or a folder in the corpora folder, or several."
    )

    @field_validator("sentences", mode="before")
    @classmethod
    def _lists_of_tokens(cls, given: Any) -> Any:
        if isinstance(given, str) or (isinstance(given, list) and any(isinstance(item, str) for item in given)):
            raise ValueError(f"{SENTENCE_SHAPE}. For plain strings, use `text`.")
        return given

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.text, self.sentences, self.corpus)) != 1:
            raise ValueError("Give exactly one of `text`, `sentences` and `corpus`.")
        return self


class JobList(TypedDict):
    jobs: list[Job]


_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A repeat gets the first job.",
    "schema": {"type": "string"},
}
_LONGEST_KEY = 255


@router.post("/train", status_code=202, response_model=Job, openapi_extra={"parameters": [_KEY]})
@Policy(direct=True, lane="jobs")
def submit(
    request: Request, body: TrainBody, model: Annotated[str | None, Query(description="As the body's `model`.")] = None
) -> Response:
    """Queues a job. Its `Location` tells how it is going."""
    if len(idempotency_key := request.headers.get("idempotency-key", "")) > _LONGEST_KEY:
        raise BadInput(f"An Idempotency-Key has up to {_LONGEST_KEY} characters.")
    given = services(request)
    name = check_name(body.model or model or parse_ref(given.settings.default_model)[0])

    def fill(workspace: Path, id: str) -> None:
        names = [] if body.corpus is None else as_list(body.corpus)
        files = [found for name in names for found in given.corpora.files(name).items()]
        config = body if body.text is None else body.model_copy(update={"encoding": "utf-8"})
        for label, path in files:
            check_columns(path, label, config)
        labels = [label for label, _ in files] if body.text is None else ["The text"]
        sources = [Source(path=f"input{at or ''}", name=label) for at, label in enumerate(labels)]
        write_request(given.settings.store, workspace, name, config, sources, job=id)
        if body.sentences is not None:
            write_sentences(workspace, body.sentences)
        elif body.text is not None:
            with replacing(workspace / "input") as file:
                file.write(body.text.encode("utf-8-sig"))  # the mark keeps it from being taken for an archive
            check_columns(workspace / "input", "The text", config)
        # Copies, so that nothing done to a corpus later can change the job.
        for source, (_, path) in zip(sources, files, strict=False):
            with path.open("rb") as original, replacing(workspace / source["path"]) as file:
                shutil.copyfileobj(original, file, 1 << 20)

    # Of what was set alone, so that a new option in a later release doesn't make a repeat look different.
    identity = orjson.dumps([name, body.model_dump(exclude={"model"}, exclude_unset=True)]) if idempotency_key else b""
    job = given.jobs.submit(name, fill, idempotency_key, identity)
    return reply(job, 202, {"Location": f"/train/{job['id']}"})


@router.get("/train", response_model=JobList)
@JOBS
def jobs(
    request: Request,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Annotated[int, Query(ge=0, le=2**31 - 1)] = 0,
) -> Response:
    """The newest first."""
    return reply(JobList(jobs=services(request).jobs.newest(limit, offset)))


@router.get("/train/{id}", response_model=Job)
@JOBS
def job(request: Request, id: str) -> Response:
    return reply(services(request).jobs.get(id))


@router.delete("/train/{id}", response_model=Job)
@JOBS
def cancel(request: Request, id: str) -> Response:
    """Stops a queued or running job, which then publishes nothing."""
    return reply(services(request).jobs.cancel(id))


@router.get(
    "/train/{id}/events", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}}
)
async def events(request: Request, id: str) -> Response:
    """Server-sent events: the job each time that it changes, until it ends."""
    given = services(request)
    first = await given.lanes["jobs"].run(lambda: given.jobs.get(id))
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(given.job_events.stream(first), headers=headers, media_type="text/event-stream")
