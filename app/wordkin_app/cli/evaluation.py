"""How good a version is, and how two differ."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import click

from wordkin.evaluation.compare import ENOUGH_TEXT, Comparison
from wordkin.evaluation.evaluate import Evaluation
from wordkin.evaluation.scores import RESTRICT_VOCAB, Coverage
from wordkin.manifest import CustomerScore, RankingScores
from wordkin_app.cli.output import load, log_flags, model_option, note, printable, shared_options, show, table


@click.command()
@click.argument("files", nargs=-1, type=Path)
@click.option("--sql", metavar="QUERY", help="A DuckDB query, whose rows are the table, in place of FILES.")
@click.option("--restrict-vocab", default=RESTRICT_VOCAB, show_default=True, help="Use only the most frequent words.")
@log_flags
@click.option("-k", "--k", default=10, show_default=True, help="The length of the list that should hold the next item.")
@click.option("--last-only", is_flag=True, help="Predict only each session's last item.")
@click.option("--repeats", is_flag=True, help="Also predict items that their session already has, as papers do.")
@model_option
@shared_options
def evaluate(
    files: tuple[Path, ...],
    sql: str | None,
    restrict_vocab: int,
    k: int,
    last_only: bool,
    repeats: bool,
    model: str,
    models: str | None,
    json: bool,
    log_options: dict[str, Any],
) -> None:
    """Score a version on files of analogies or rated pairs, or with --session-column and --item-column on later logs."""
    if not files and sql is None:
        raise click.UsageError("Missing argument 'FILES...', or --sql.")
    evaluation = load(model, models).evaluate(
        *files, sql=sql, restrict_vocab=restrict_vocab, k=k, last_only=last_only, repeats=repeats, **log_options
    )
    show(json, evaluation, lambda: table(_scores(evaluation)))
    for result in () if json else evaluation["results"]:
        if result["kind"] != "sessions" and not all(map(str.isdigit, result["columns"])):
            note(f"Of {result['name']}, the columns used are: {', '.join(result['columns'])}.")


def _scores(evaluation: Evaluation) -> Iterator[Sequence[object]]:
    def row(part: Coverage, measure: str, score: float | None, indent: str = "") -> Sequence[object]:
        covered = f"{part['coverage']:.0%} ({part['covered']:,} of {part['total']:,})"
        return indent + part["name"], measure, None if score is None else f"{score:.4f}", covered

    def ranking(name: str, scores: RankingScores) -> Sequence[object]:
        return name, f"{scores['hit_rate']:.4f}", f"{scores['mrr']:.4f}", f"{scores['coverage']:.0%} of the items"

    def with_history(name: str, score: CustomerScore) -> Sequence[object]:
        return name, f"{score['score']:.4f}", f"{score['own_frequent']:.4f}", f"{score['cases']:,}"

    for at, result in enumerate(evaluation["results"]):
        if result["kind"] == "sessions":
            yield f"{result['name']}, {result['cases']:,} cases", f"hit rate@{result['k']}", "MRR", "coverage"
            yield ranking(evaluation["model"], result)
            yield from (ranking(name, scores) for name, scores in result["baselines"].items())
            if customers := result.get("customers"):
                yield "with history", evaluation["model"], "own most frequent", "cases"
                yield with_history("a cart, hit rate", customers["cart"])
                yield with_history("the next session, precision", customers["next_session"])
            continue
        if at == 0:
            yield evaluation["model"], "measure", "score", "coverage"
        if result["kind"] == "pairs":
            yield row(result, "spearman", result["spearman"])
        else:
            yield row(result, "accuracy", result["accuracy"])
            yield from (row(part, "accuracy", part["accuracy"], "  ") for part in result["sections"] if part["name"])


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--limit", default=100, show_default=True, help="The longest that each list may be.")
@click.option("--words", multiple=True, help="Show this word's neighbours side by side. Repeat it for each.")
@click.option("--min-count", type=int, help=f"Judge only words that both saw this often.  [default: {ENOUGH_TEXT}]")
@shared_options
def compare(
    old: str, new: str, limit: int, words: tuple[str, ...], min_count: int | None, models: str | None, json: bool
) -> None:
    """Show what changed from one version to another."""
    found = load(old, models).compare(load(new, models), limit, words=words or None, min_count=min_count)
    show(json, found, lambda: "\n".join(_changes(found)))


def _changes(found: Comparison) -> Iterator[str]:
    def some(words: Iterable[str], most: int) -> str:
        return " ".join(map(printable, islice(words, most)))

    yield found["summary"]
    yield f"Added {found['added_count']:,} words. {some(found['added'], 20)}"
    yield f"Dropped {found['dropped_count']:,} words. {some(found['dropped'], 20)}"
    for score in found["scores"]:
        before, after = ("-" if value is None else f"{value:.4f}" for value in (score["old"], score["new"]))
        yield f"{printable(score['name'])}: {before} -> {after}{' (failed)' * (score['new_passed'] is False)}"
    yield f"Flagged (*) {found['flagged']:,} of {found['compared']:,} words.\n"
    rows = [
        (
            change["word"],
            None if change["score"] is None else f"{change['score']:.1f}{'*' * change['flagged']}",
            change["old_count"],
            change["new_count"],
            *(some((hit["word"] for hit in side), 4) for side in (change["old"], change["new"])),
        )
        for change in found["changed"]
    ]
    yield table([("word", "score", "old count", "new count", found["old"], found["new"]), *rows])
