"""Queries, with no server."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

import click
import orjson

from wordkin.errors import BadInput, UnknownWords
from wordkin.options import SearchOptions
from wordkin.queries import answers
from wordkin.queries.analogies import Method, Term
from wordkin.queries.neighbors import Query
from wordkin.queries.pooling import ForUnknown
from wordkin.text.decoding import read_text
from wordkin_app.cli.output import load, log_flags, model_option, note, search_flags, shared_options, show, table

k_option = click.option("-k", "--k", default=10, type=click.IntRange(1), show_default=True, help="How many results.")


def query(name: str) -> Callable[[Callable[..., None]], click.Command]:
    return lambda command: click.command(name)(model_option(shared_options(command)))


def _answer(json: bool, answer: Mapping[str, Any], text: Callable[[], str]) -> None:
    show(json, answer, text)
    if answer.get("composed") and not json:
        note(
            "Composed, and not trained" + ("." if answer["composed"] is True else f": {', '.join(answer['composed'])}.")
        )
    if answer.get("unknown"):
        note(str(UnknownWords(answer["model"], answer["unknown"])))
    for remark in () if json else answer.get("notes", ()):
        note(remark["message"])


def _cells(result: answers.Result) -> list[object]:
    fields = (
        ", ".join(map(str, value)) if isinstance(value, list) else value for value in result.get("fields", {}).values()
    )
    return [result["word"], f"{result['score']:.4f}", *fields, "(new)" if "composed" in result else ""]


def _ranked(results: Iterable[answers.Result]) -> str:
    return table(map(_cells, results))


def _numbers(vector: Any) -> str:
    return "-" if vector is None else answers.dumps(vector)[1:-1].decode().replace(",", " ")


def _asked(words: tuple[str, ...], file: Path | None) -> list[str]:
    if file is None:
        return list(words)
    return [*words, *filter(None, map(str.strip, read_text(file).split("\n")))]


words_argument = click.argument("words", nargs=-1)
file_option = click.option("--file", type=Path, help="A file of further words, one on each line.")


@query("vector")
@words_argument
@file_option
def vector(words: tuple[str, ...], file: Path | None, model: str, models: str | None, json: bool) -> None:
    """Print the vector of a word, or of several."""
    if not (asked := _asked(words, file)):
        raise click.UsageError("Give a word.")
    if len(words) == 1 and not file:
        one = answers.vector(load(model, models).now().view, asked[0])
        return _answer(json, one, lambda: _numbers(one["vector"]))
    many = answers.vectors(load(model, models).now().view, asked)
    return _answer(json, many, lambda: table(zip(asked, map(_numbers, many["vectors"]), strict=True)))


@query("neighbors")
@words_argument
@file_option
@click.option("--vector", "raw", metavar="NUMBERS", multiple=True, help="Search by a vector, as '0.1,-0.2,...'.")
@k_option
@search_flags
def neighbors(
    words: tuple[str, ...],
    file: Path | None,
    raw: tuple[str, ...],
    json: bool,
    k: int,
    options: SearchOptions,
    model: str,
    models: str | None,
) -> None:
    """List the nearest words to a word, or to each of several."""
    try:
        vectors = [[float(number) for number in text.strip("[] ").replace(",", " ").split()] for text in raw]
    except ValueError:
        raise BadInput("--vector takes numbers, parted by commas or spaces.") from None
    if not (asked := _asked(words, file)) and not vectors:
        raise click.UsageError("Give a word or a --vector.")
    version = load(model, models).now(options)
    if len(words) == 1 and not file and not vectors:
        one = answers.neighbors(version.neighbors(asked[0], k, **options))
        return _answer(json, one, lambda: _ranked(one["results"]))
    queries: list[Query] = [*asked, *vectors]
    many = answers.neighbors_batch(version.view, queries, version.neighbors_batch(queries, k, **options))
    found = zip([*asked, *(f"vector {at + 1}" for at in range(len(vectors)))], many["results"], strict=True)
    rows = ((label, *_cells(hit)) for label, hits in found for hit in hits or ())
    return _answer(json, many, lambda: table(rows))


@query("analogy")
@click.argument("a", required=False)
@click.argument("b", required=False)
@click.argument("c", required=False)
@click.option("--positive", multiple=True, metavar="WORD", help="A word to add, instead of A B C.")
@click.option("--negative", multiple=True, metavar="WORD", help="A word to take away.")
@click.option(
    "--weighted", multiple=True, type=(str, float), metavar="WORD WEIGHT", help="A word with a signed weight."
)
@click.option("--method", type=click.Choice(["add", "mul"]), default="add", show_default=True)
@k_option
@search_flags
def analogy(
    a: str | None,
    b: str | None,
    c: str | None,
    positive: tuple[str, ...],
    negative: tuple[str, ...],
    weighted: tuple[Term, ...],
    method: Method,
    k: int,
    options: SearchOptions,
    model: str,
    models: str | None,
    json: bool,
) -> None:
    """A is to B as C is to what?"""
    found = load(model, models).analogy(
        a, b, c, k, positive=positive + weighted, negative=negative, method=method, **options
    )
    answer = answers.neighbors(found)
    _answer(json, answer, lambda: _ranked(answer["results"]))


@query("recommend")
@click.argument("items", nargs=-1)
@click.option("--history", type=orjson.loads, metavar="JSON", help="The customer's earlier sessions, as [[1, 2], [3]].")
@click.option(
    "--log", multiple=True, type=Path, help="Make a list for every customer of this log. Repeat it for each file."
)
@click.option("--output", type=Path, help="For --log: a .parquet or .csv file.")
@log_flags
@click.option("--repeats", is_flag=True, help="Let the session's own items be recommended.")
@k_option
@search_flags
def recommend(
    items: tuple[str, ...],
    history: Any,
    log: tuple[Path, ...],
    output: Path | None,
    log_options: dict[str, Any],
    repeats: bool,
    k: int,
    options: SearchOptions,
    model: str,
    models: str | None,
    json: bool,
) -> None:
    """List what may come next after some items, the oldest first, or for every customer of a log."""
    if log or output or log_options:
        if not (log and output) or items or history is not None:
            raise click.UsageError("Give items and any --history, or else --log and --output with any of its columns.")
        (version := load(model, models)).recommend_all(log, output, k, repeats, **options, **log_options)
        if json:
            return show(json, {"model": version.ref, "files": [str(output)]}, str)
        return note(f"Wrote the lists of {version.ref} to {output}.")
    answer = answers.recommendation(load(model, models).recommend(items, k, repeats, history=history, **options))
    _answer(json, answer, lambda: _ranked(answer["results"]))
    if answer["fallback"] and not json:
        note("No item is known, so these are the popular ones.")
    return None


@query("similarity")
@click.argument("a")
@click.argument("b")
def similarity(a: str, b: str, model: str, models: str | None, json: bool) -> None:
    """The cosine of two words, or of two quoted lists of words."""
    version = load(model, models).now()
    left, right = ([side] if side in version else side.split() for side in (a, b))
    answer = answers.similarity(version.view, [*left, *right], version.similarity(left, right))
    _answer(json, answer, lambda: f"{answer['score']:.4f}")


@query("odd-one-out")
@words_argument
def odd_one_out(words: tuple[str, ...], model: str, models: str | None, json: bool) -> None:
    """Rank words by how well they fit together, the odd one first."""
    answer = answers.odd_one_out(load(model, models).odd_one_out(words))
    _answer(json, answer, lambda: _ranked(answer["results"]))


@query("context")
@click.argument("word")
@click.option("--offset", type=int, help="In a positional model: -2 is two words back.")
@k_option
def context(word: str, offset: int | None, k: int, model: str, models: str | None, json: bool) -> None:
    """List the words expected around a word, with their probabilities."""
    answer = answers.ranked(load(model, models).context(word, offset, k))
    _answer(json, answer, lambda: _ranked(answer["results"]))


@query("words")
@click.option("--prefix", default="")
@click.option("--limit", default=100, type=click.IntRange(1, 2**31), show_default=True)
@click.option("--offset", default=0, type=click.IntRange(0, 2**31))
def vocabulary(prefix: str, limit: int, offset: int, model: str, models: str | None, json: bool) -> None:
    """List words and their counts, the most frequent first."""
    answer = answers.words(load(model, models).view, prefix, limit, offset)
    show(json, answer, lambda: table((entry["word"], entry["count"]) for entry in answer["words"]))


@query("embed")
@click.argument("texts", nargs=-1, required=True)
@click.option(
    "--unknown", type=click.Choice(get_args(ForUnknown)), default="error", help="For a text with no known word."
)
def embed(texts: tuple[str, ...], unknown: ForUnknown, model: str, models: str | None, json: bool) -> None:
    """Print one pooled vector for each text."""
    answer = answers.embeddings(load(model, models).view, texts, unknown)
    show(json, answer, lambda: "\n".join(_numbers(item["embedding"]) for item in answer["data"]))
