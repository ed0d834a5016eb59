"""How good a version is, and how two differ."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import click

from wordkin.evaluation.compare import Comparison
from wordkin.evaluation.compare import compare as compare_versions
from wordkin.evaluation.scores import RESTRICT_VOCAB, Coverage, Evaluation, evaluate_files
from wordkin_app.cli.output import load, model_option, printable, shared_options, show, table


@click.command()
@click.argument("files", nargs=-1, required=True, type=Path)
@click.option("--restrict-vocab", default=RESTRICT_VOCAB, show_default=True, help="Use only the most frequent words.")
@model_option
@shared_options
def evaluate(files: tuple[Path, ...], restrict_vocab: int, model: str, models: str | None, json: bool) -> None:
    """Score a version on files of analogies or rated pairs."""
    evaluation = evaluate_files(load(model, models), files, restrict_vocab)
    show(json, evaluation, lambda: table(_scores(evaluation)))


def _scores(evaluation: Evaluation) -> Iterator[Sequence[object]]:
    def row(part: Coverage, measure: str, score: float | None, indent: str = "") -> Sequence[object]:
        covered = f"{part['coverage']:.0%} ({part['covered']:,} of {part['total']:,})"
        return indent + part["name"], measure, None if score is None else f"{score:.4f}", covered

    yield evaluation["model"], "measure", "score", "coverage"
    for result in evaluation["results"]:
        if result["kind"] == "pairs":
            yield row(result, "spearman", result["spearman"])
        else:
            yield row(result, "accuracy", result["accuracy"])
            yield from (row(part, "accuracy", part["accuracy"], "  ") for part in result["sections"] if part["name"])


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--limit", default=100, show_default=True, help="The longest that each list may be.")
@shared_options
def compare(old: str, new: str, limit: int, models: str | None, json: bool) -> None:
    """Show what changed from one version to another."""
    found = compare_versions(load(old, models), load(new, models), limit)
    show(json, found, lambda: "\n".join(_changes(found)))


def _changes(found: Comparison) -> Iterator[str]:
    def some(words: Iterable[str], most: int) -> str:
        return " ".join(map(printable, islice(words, most)))

    yield found["summary"]
    yield f"Added {found['added_count']:,} words. {some(found['added'], 20)}"
    yield f"Dropped {found['dropped_count']:,} words. {some(found['dropped'], 20)}"
    for score in found["scores"]:
        before, after = ("-" if value is None else f"{value:.4f}" for value in (score["old"], score["new"]))
        yield f"{printable(score['name'])}: {before} -> {after}"
    yield f"Flagged (*) {found['flagged']:,} of {found['compared']:,} shared words.\n"
    rows = [
        (
            change["word"],
            f"{change['score']:.1f}{'*' * change['flagged']}",
            *(some((hit["word"] for hit in side), 4) for side in (change["old"], change["new"])),
        )
        for change in found["changed"]
    ]
    yield table([("word", "score", found["old"], found["new"]), *rows])
