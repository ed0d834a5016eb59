"""How good a version is, and how two differ."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from app.cli.output import model_option, shared_options, show, table
from wordkin import load
from wordkin.evaluation.scores import RESTRICT_VOCAB, Coverage, Evaluation


@click.command()
@click.argument("files", nargs=-1, required=True, type=Path)
@click.option("--restrict-vocab", default=RESTRICT_VOCAB, show_default=True, help="Use only the most frequent words.")
@model_option
@shared_options
def evaluate(files: tuple[Path, ...], restrict_vocab: int, model: str, models: str | None, json: bool) -> None:
    """Score a version on files of analogies or rated pairs."""
    evaluation = load(model, models).evaluate(*files, restrict_vocab=restrict_vocab)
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
