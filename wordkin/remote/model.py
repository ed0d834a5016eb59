"""A server's model, with the methods of a local one. `wordkin.model` documents them."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, Self, Unpack, cast

import numpy as np
import orjson

from wordkin.arrays import Floats
from wordkin.config import TrainConfig
from wordkin.errors import BadInput, Unknown, UnknownWords, system_errors
from wordkin.evaluation.compare import Comparison
from wordkin.evaluation.evaluate import Analogies, Evaluation, named_files
from wordkin.formats.writers import format_for, write_pieces
from wordkin.manifest import Manifest
from wordkin.options import SEARCH_OPTIONS, RatedPair, SearchOptions, check_search_options, search_options
from wordkin.queries.analogies import Method, Term
from wordkin.queries.answers import parse_results
from wordkin.queries.filters import Results, check_k
from wordkin.queries.neighbors import Query
from wordkin.queries.pooling import ForUnknown, Text
from wordkin.queries.recommend import History, ItemKey, checked_count, checked_history
from wordkin.remote import jobs
from wordkin.remote.connection import Connection, segment
from wordkin.remote.jobs import Job
from wordkin.store.downloads import downloaded
from wordkin.store.indexes import Indexed
from wordkin.store.outcome import Outcome, warn_of
from wordkin.store.progress_bar import reporting
from wordkin.store.runs import Corpus
from wordkin.store.state import LIVE
from wordkin.store.trainer_process import Progress
from wordkin.tables.frames import as_arrow, is_frame
from wordkin.tables.reader import text_of
from wordkin.tables.sql import Query as SqlQuery
from wordkin.tables.sql import given_or_query
from wordkin.text.keys import as_key, as_list, is_key
from wordkin.text.packing import members, require_file

_BATCH, _RESULTS = 10_000, 1_000_000  # the server's limits on one request
_HISTORIES = 100  # in one request, which keeps it within the limit on a body


def _keys(words: Iterable[Any]) -> list[str]:
    return list(map(as_key, as_list(words)))


def _history(history: History | None) -> list[list[str]]:
    return list(map(_keys, checked_history(history)))


def _sendable(options: SearchOptions) -> dict[str, Any]:
    check_search_options(options)
    given = search_options(options).items()
    return {name: _keys(value) if SEARCH_OPTIONS[name].kind == list[str] else value for name, value in given}  # type: ignore[arg-type]


def _search(k: int, options: SearchOptions) -> dict[str, Any]:
    check_k(k)
    return {"k": min(k, _BATCH), **_sendable(options)}


def _text(path: Path, encoding: str) -> str:
    return "".join(block for member in members(path) for block in text_of(member, encoding))


def _results(answer: Mapping[str, Any]) -> Results:
    found = parse_results(answer["results"], answer["model"])
    for fact in {"min_count", "fallback", "unknown", "composed", "notes"} & answer.keys():
        setattr(found, fact, answer[fact])
    return found


def _each_result(answers: Iterable[Mapping[str, Any]], asked: Iterable[Sequence[Any]]) -> Iterator[Results | None]:
    """Of batches, each query's share. `asked` has the words that each query named."""
    named = iter(asked)
    for answer in answers:
        unknown, composed = {entry["word"]: entry for entry in answer["unknown"]}, set(answer.get("composed", ()))
        notes = {note["word"]: note for note in answer.get("notes", ()) if "word" in note}
        of_filter = [note for note in answer.get("notes", ()) if "word" not in note]
        for at, (results, words) in enumerate(zip(answer["results"], map(dict.fromkeys, named), strict=False)):
            own = {fact: answer[fact][at] for fact in ("min_count", "fallback") if fact in answer}
            own["unknown"] = [unknown[word] for word in words if word in unknown]
            own["composed"] = [word for word in words if word in composed]
            own["notes"] = ([] if results else of_filter) + [notes[word] for word in words if word in notes]
            yield None if results is None else _results({"model": answer["model"], "results": results, **own})


@contextmanager
def _upload(table: Any) -> Iterator[IO[bytes]]:
    """A file, a folder of parts, a data frame or a query's rows, as one file."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.json")
        if isinstance(table, SqlQuery):
            table.write(path)
        elif is_frame(table):
            import pyarrow.parquet  # noqa: PLC0415 (54 ms)

            pyarrow.parquet.write_table(as_arrow(table), path)
        elif os.path.isdir(table):
            path = Path(shutil.make_archive(str(path), "zip", table))
        else:
            require_file(path := Path(table))
        with path.open("rb") as file:
            yield file


class RemoteModel:
    """From `wordkin.connect`. A name or an alias follows promotions, and `name@3` stays on that version."""

    def __init__(self, connection: Connection, model: str | None) -> None:
        self._connection, self._model = connection, model

    def __repr__(self) -> str:
        return f"<RemoteModel {self._model or '(default)'} at {self._connection.url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def _get(self, path: str, **query: Any) -> Any:
        return self._connection.ask("GET", path, **{"model": self._model} | query)

    def _post(self, path: str, **body: Any) -> Any:
        return self._connection.ask("POST", path, body={"model": self._model} | body)

    def _in_batches(
        self, path: str, name: str, items: Sequence[Any], beside: Mapping[str, Sequence[Any]] | None = None, **body: Any
    ) -> Iterator[Any]:
        """The answers, all from the version that gave the first. The lists `beside` have an entry for each item."""
        size = min(_HISTORIES if beside else _BATCH, _RESULTS // body.get("k", 1))
        lists = {name: items, **(beside or {})}
        for start in range(0, len(items), size):
            yield (
                answer := self._post(path, **body, **{key: whole[start : start + size] for key, whole in lists.items()})
            )
            body["model"] = answer["model"]

    @property
    def ref(self) -> str:
        """The version that answers now."""
        return self._get("/words", limit=1)["model"]

    @property
    def manifest(self) -> Manifest:
        return self._connection.ask("GET", f"/models/{self.ref}")["manifest"]

    @property
    def dim(self) -> int:
        return self.manifest["dim"]

    @property
    def keys(self) -> list[str]:
        return [word for word, _ in self.words()]

    def __len__(self) -> int:
        return self.manifest["words"]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys)

    def __contains__(self, word: object) -> bool:
        if not is_key(word):
            return False
        answer = self._post("/vectors", words=_keys([word]))
        return not answer["unknown"] and "composed" not in answer

    def __getitem__(self, words: ItemKey | Iterable[ItemKey]) -> Floats:
        vectors = self._required(_keys(words))["vectors"]  # type: ignore[arg-type]
        return np.array(vectors[0] if is_key(words) else vectors, np.float32)

    def _required(self, words: list[str]) -> dict[str, list[Any]]:
        answers = list(self._in_batches("/vectors", "words", words))
        if unknown := [entry for answer in answers for entry in answer["unknown"]]:
            raise UnknownWords(answers[0]["model"], unknown)
        return {part: [value for answer in answers for value in answer[part]] for part in ("vectors", "counts")}

    def vector(self, word: str) -> Floats:
        return self[as_key(word)]

    def vectors(self, words: Iterable[str]) -> list[Floats | None]:
        found = chain.from_iterable(answer["vectors"] for answer in self._in_batches("/vectors", "words", _keys(words)))
        return [vector and np.array(vector, np.float32) for vector in found]

    def count(self, word: str) -> int | None:
        return self._required([as_key(word)])["counts"][0]

    def unknown(self, words: Iterable[str]) -> list[Unknown]:
        answers = self._in_batches("/vectors", "words", list(dict.fromkeys(_keys(words))))
        return [entry for answer in answers for entry in answer["unknown"]]

    def composed(self, words: Iterable[str]) -> list[str]:
        answers = self._in_batches("/vectors", "words", list(dict.fromkeys(_keys(words))))
        return [word for answer in answers for word in answer.get("composed", ())]

    def fields(self, words: Iterable[ItemKey], names: Iterable[str] | None = None) -> list[dict[str, Any] | None]:
        answers = self._in_batches("/fields", "words", _keys(words), fields=None if names is None else as_list(names))
        return [fields for answer in answers for fields in answer["fields"]]

    def words(self, prefix: str = "", limit: int | None = None, offset: int = 0) -> list[tuple[str, int | None]]:
        found: list[tuple[str, int | None]] = []
        page: Any = {"model": self._model, "next_offset": offset}
        while page["next_offset"] is not None and (wanted := _BATCH if limit is None else limit - len(found)) > 0:
            page = self._get(
                "/words", model=page["model"], prefix=prefix, limit=min(wanted, _BATCH), offset=page["next_offset"]
            )
            found += [(entry["word"], entry["count"]) for entry in page["words"]]
        return found

    def neighbors(
        self,
        word: Query,
        k: int = 10,
        **options: Unpack[SearchOptions],
    ) -> Results:
        asked: dict[str, Any] = {"words": [as_key(word)]} if is_key(word) else {"vectors": [word]}
        answer = self._post("/neighbors", **asked, **_search(k, options))
        if answer["unknown"]:
            raise UnknownWords(answer["model"], answer["unknown"])
        (found,) = _each_result([answer], [asked.get("words", ())])
        assert found is not None
        return found

    def neighbors_batch(
        self,
        words: Iterable[Query],
        k: int = 10,
        **options: Unpack[SearchOptions],
    ) -> list[Results | None]:
        asked, search = as_list(words), _search(k, options)
        found: dict[int, Any] = {}
        for name, are_keys in (("words", True), ("vectors", False)):
            part = {
                at: as_key(query) if are_keys else query for at, query in enumerate(asked) if is_key(query) == are_keys
            }
            answers = list(self._in_batches("/neighbors", name, list(part.values()), **search))
            found |= dict(
                zip(part, _each_result(answers, ([query] * are_keys for query in part.values())), strict=True)
            )
            search |= {"model": answers[0]["model"]} if answers else {}
        return [found[at] for at in range(len(asked))]

    def analogy(
        self,
        a: str | None = None,
        b: str | None = None,
        c: str | None = None,
        k: int = 10,
        *,
        positive: Iterable[Term] = (),
        negative: Iterable[Term] = (),
        method: Method = "add",
        **options: Unpack[SearchOptions],
    ) -> Results:
        terms = {"a": a, "b": b, "c": c, "positive": as_list(positive), "negative": as_list(negative), "method": method}
        return _results(self._post("/analogy", **terms, **_search(k, options)))

    def recommend(
        self,
        items: Iterable[ItemKey] = (),
        k: int = 10,
        repeats: bool = False,
        *,
        history: History | None = None,
        **options: Unpack[SearchOptions],
    ) -> Results:
        search = _search(k, options) | ({} if history is None else {"history": _history(history)})
        return _results(self._post("/recommend", items=_keys(items), repeats=bool(repeats), **search))

    def recommend_batch(
        self,
        sessions: Iterable[Iterable[ItemKey]],
        k: int = 10,
        repeats: bool = False,
        *,
        histories: Iterable[History | None] | None = None,
        **options: Unpack[SearchOptions],
    ) -> list[Results]:
        search, asked = (
            _search(k, options),
            list(map(_keys, as_list(sessions))),
        )
        earlier = None if histories is None else list(map(_history, histories))
        beside = {} if earlier is None else {"histories": checked_count(earlier, len(asked))}
        answers = self._in_batches("/recommend", "sessions", asked, beside, repeats=bool(repeats), **search)
        named = ([*items, *chain(*history)] for items, history in zip_longest(asked, earlier or (), fillvalue=()))
        return [found for found in _each_result(answers, named) if found is not None]

    def similarity(self, a: str | Sequence[str], b: str | Sequence[str]) -> float:
        return self._post("/similarity", a=_keys(a), b=_keys(b))["score"]

    def odd_one_out(self, words: Sequence[str]) -> Results:
        return _results(self._post("/odd-one-out", words=_keys(words)))

    def context(self, word: str, offset: int | None = None, k: int = 10) -> Results:
        return _results(self._get(f"/context/{segment(as_key(word))}", offset=offset, k=min(k, _BATCH)))

    def shared_contexts(self, a: str, b: str, k: int = 10) -> Results:
        return _results(self._get("/shared-contexts", a=as_key(a), b=as_key(b), k=min(k, _BATCH)))

    def embed(self, text: str | Iterable[Text], unknown: ForUnknown | None = None) -> Floats:
        """Left out, `unknown` is as the server is set."""
        texts = [one if isinstance(one, str) else _keys(one) for one in as_list(text)]
        answers = self._in_batches("/v1/embeddings", "input", texts, unknown=unknown)
        vectors = np.array([entry["embedding"] for answer in answers for entry in answer["data"]], np.float32)
        return vectors[0] if isinstance(text, str) else vectors if len(vectors) else vectors.reshape(0, self.dim)

    def evaluate(
        self,
        *files: str | os.PathLike[str],
        analogies: Analogies | None = None,
        pairs: Sequence[RatedPair] | None = None,
        restrict_vocab: int | None = None,
        sessions: Iterable[Iterable[ItemKey]] | None = None,
        k: int = 10,
        last_only: bool = False,
        repeats: bool = False,
        sql: str | None = None,
        **columns: Any,
    ) -> Evaluation:
        encoding = columns.pop("encoding", "utf-8")
        with named_files(files, sql, ".json") as paths:
            texts = {name: _text(path, encoding) for name, path in paths.items()}
        asked = {"restrict_vocab": restrict_vocab, "sessions": None if sessions is None else list(map(_keys, sessions))}
        given = {name: value for name, value in asked.items() if value is not None}
        return self._post(
            "/evaluate",
            files=texts,
            analogies=analogies,
            pairs=pairs,
            k=k,
            last_only=last_only,
            repeats=bool(repeats),
            **given,
            **columns,
        )

    def compare(
        self, new: "RemoteModel", limit: int = 100, *, words: Iterable[str] | None = None, min_count: int | None = None
    ) -> Comparison:
        if not isinstance(new, RemoteModel) or new._connection.url != self._connection.url:
            raise BadInput("A server compares only its own versions. `save` one, and load it to compare it here.")
        asked = {"limit": limit, "words": None if words is None else _keys(words), "min_count": min_count}
        return self._connection.ask("GET", "/compare", old=self.ref, new=new.ref, **asked)

    def export(
        self,
        path: str | os.PathLike[str],
        format: str | None = None,
        k: int = 10,
        **options: Unpack[SearchOptions],
    ) -> list[str]:
        """The Projector's files always come as a zip."""
        asked = {"format": format_for(Path(path), format), "k": k} | _sendable(options)
        asked = {
            name: orjson.dumps(value).decode() if isinstance(value, Mapping) else value for name, value in asked.items()
        }
        with self._connection.stream("GET", f"/models/{self.ref}/export", **asked) as response:
            write_pieces(Path(path), response.iter_bytes())
        return [str(Path(path))]

    def save(self, path: str | os.PathLike[str]) -> None:
        self.export(path, "wordkin")

    def train(
        self,
        corpus: Corpus | None = None,
        progress: bool | Callable[[Progress], None] = True,
        *,
        server_corpus: str | None = None,
        sql: str | None = None,
        **options: Any,
    ) -> "RemoteModel":
        """As `wordkin.train`, on the server and under this model's name. Returns the version that it publishes.

        `corpus` is sent from here, as are the rows of `sql`. `server_corpus` names a file in the server's corpora folder instead.
        """
        with downloaded(corpus, progress=progress is True) as local:
            job = self.submit(local, server_corpus=server_corpus, sql=sql, **options)
        with reporting(progress) as report:
            status = job.wait(report)
        warn_of(cast(Outcome, status), options.get("promote", "auto"))
        return RemoteModel(self._connection, status["model"])

    def submit(
        self, corpus: Corpus | None = None, *, server_corpus: str | None = None, sql: str | None = None, **options: Any
    ) -> Job:
        """As `train`, but it returns as soon as the job is queued."""
        corpus = corpus if sql is None else given_or_query(corpus, sql)
        with system_errors(), downloaded(corpus) as local:
            name = self._model and self._model.partition("@")[0]
            return jobs.submit(self._connection, name, local, server_corpus, TrainConfig.parse(options))

    def job(self, id: str) -> Job:
        return Job(self._connection, id)

    def set_items(
        self, table: Any = None, key_column: str | None = None, *, sql: str | None = None, **options: Any
    ) -> dict[str, Any]:
        """As `wordkin.set_items`, for this model."""
        if (kinds := options.get("kinds")) is not None:
            options["kinds"] = orjson.dumps(dict(kinds)).decode()
        with downloaded(given_or_query(table, sql)) as local, _upload(local) as content:
            return self._connection.ask("PUT", self._items, content=content, key_column=key_column, **options)

    def update_items(self, items: Mapping[Any, Mapping[str, Any] | None]) -> None:
        """As `wordkin.update_items`, for this model."""
        self._connection.ask("PATCH", self._items, body={"items": items})

    @property
    def _items(self) -> str:
        """Under the name that `train` publishes to, which is not that of a demo that answers meanwhile."""
        name = self._model or self._connection.ask("GET", "/models", name="")["default"]
        return f"/models/{name.partition('@')[0]}/items"

    def promote(self, alias: str = LIVE) -> None:
        name, number = self.ref.split("@")
        self._connection.ask("PUT", f"/models/{name}/aliases/{segment(alias)}", body={"version": int(number)})

    def build_index(self) -> Indexed:
        return self._connection.ask("PUT", f"/models/{self.ref}/index")
