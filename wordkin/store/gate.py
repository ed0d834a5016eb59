"""Decides whether a new version is fit to replace the live one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from wordkin.evaluation.scores import Scorer
from wordkin.manifest import CheckResult, GateReport
from wordkin.queries.filters import Search, every_word
from wordkin.queries.neighbors import neighbors
from wordkin.queries.view import View
from wordkin.store.safeguards import safeguards
from wordkin.version import Version

if TYPE_CHECKING:
    from wordkin.config import Check


def judge(
    new: Version, live: Version | None, checks: Sequence["Check"], faults: Sequence[CheckResult] = ()
) -> GateReport:
    results = [*(safeguards(new, live) if live else ()), *(_run(check, new, live) for check in checks), *faults]
    return GateReport(passed=all(r["passed"] for r in results), against=live.ref if live else None, checks=results)


def _measure(check: "Check", version: Version) -> tuple[float | None, float]:
    """The score and its coverage."""
    view = View.of(version)
    if check.pairs:
        rated = Scorer(view).pairs(check.pairs)
        return rated["spearman"], rated["coverage"]
    if check.analogies:
        answered = Scorer(view).analogies({"": check.analogies})
        return answered["accuracy"], answered["coverage"]
    assert check.word is not None and check.neighbors
    if (found := neighbors(Search(view, check.k, every_word(view)), [check.word])[0]) is None:
        return None, 0
    wanted = [entry.key if (entry := view.lexicon.find(word)) else None for word in check.neighbors]
    near = {word for word, _ in found}
    return sum(key in near for key in wanted) / len(wanted), sum(key is not None for key in wanted) / len(wanted)


def _run(check: "Check", new: Version, live: Version | None) -> CheckResult:
    name = check.name or ("pairs" if check.pairs else "analogies" if check.analogies else f"neighbors of {check.word}")
    (score, coverage), (before, covered) = _measure(check, new), _measure(check, live) if live else (None, 0)
    fault = None
    if score is None:
        fault = "has no score, as this version knows too few of its words"
    elif coverage < covered / 2:
        fault = f"covers {coverage:.0%} of its items, under half of the live version's {covered:.0%}"
    elif check.floor is not None and score < check.floor:
        fault = f"scored {score:.3f}, under its floor of {check.floor:g}"
    elif check.max_drop is not None and before is not None and before - score > check.max_drop + 1e-9:
        fault = f"fell from {before:.3f} to {score:.3f}, by more than {check.max_drop:g}"
    detail = f"The check {name!r} {fault or f'scored {score:.3f}'}."
    return CheckResult(name=name, score=score, live_score=before, coverage=coverage, passed=not fault, detail=detail)
