"""The checks that a version of a log must pass against the live one, by what their held-out events showed."""

from collections.abc import Iterator
from datetime import UTC, datetime

from wordkin.manifest import CheckResult, Match, NextItemScores, Period, safeguard_result
from wordkin.version import Version

_FEWEST_CASES = 100  # by which a hit rate is judged
_FEWEST_FOR_MATCH = 200
# Of the live version's hit rate. The new one plays before its last cycle, without events that the live one has learnt.
_TOLERANCE = 0.1
_CLEAR = 3  # standard errors, so that luck holds one daily retrain in years
_COLLAPSE = 0.5  # of the hit rate that the live version reported
_STALE_SHARE, _STALE_SECONDS = 0.1, 7 * 86_400  # of the live log's length, or this long


def hit_rate_safeguards(new: Version, live: Version) -> Iterator[CheckResult]:
    holdout, before = new.manifest.get("holdout"), live.manifest.get("holdout")
    match = new.manifest.get("match")
    if match and match["against"] == live.ref and match["cases"] >= _FEWEST_FOR_MATCH:
        yield _match(match)
    else:
        match = None
    if not (holdout and before):
        return
    now = holdout if "with_repeats" in before else holdout.get("with_repeats", holdout)  # as format 2 scored
    if not match:
        yield _margin(now, before, new, live)
    yield _collapse(now, before, live)
    yield _baseline("popularity", "popular", "the most popular items", now, before, live, allowance=0)
    yield _baseline("counts", "counts", "plain counts", now, before, live, allowance=2)


def _error(hit_rate: float, cases: int) -> float:
    """The standard error of a hit rate, and about that of the gap between two rankers on the same cases."""
    return float((max(hit_rate * (1 - hit_rate), 1 / max(cases, 1)) / max(cases, 1)) ** 0.5)


def _errors(*scores: NextItemScores) -> float:
    return float(sum(_error(one["hit_rate"], one["cases"]) ** 2 for one in scores) ** 0.5)


def _match(match: Match) -> CheckResult:
    own, theirs = match["hit_rate"], match["live_hit_rate"]
    passed = theirs - own <= max(_CLEAR * match["standard_error"], _TOLERANCE * theirs)
    detail = f"On {match['cases']:,} events that neither had seen, its hit rate is {own:.1%}, and that of "
    detail += f"{match['against']} {theirs:.1%}" + ("." if passed else ", so it is clearly worse.")
    return safeguard_result("match", passed, detail, own, theirs)


def _margin(now: NextItemScores, before: NextItemScores, new: Version, live: Version) -> CheckResult:
    own, theirs = (one["hit_rate"] - one["baselines"]["counts"]["hit_rate"] for one in (now, before))
    allowed = max(_CLEAR * _errors(now, before), _TOLERANCE * before["hit_rate"])
    passed = theirs - own <= allowed or min(now["cases"], before["cases"]) < _FEWEST_CASES
    if "period" not in new.manifest:
        cause = "The log has no calendar times"
    elif "period" not in live.manifest:
        cause = f"{live.ref} doesn't record when its log ended"
    else:
        cause = f"Too few held-out events are later than the log of {live.ref}"
    detail = f"{cause}, so the two played no match, and were compared by their margins over plain counts: "
    detail += f"{100 * own:+.1f} points, and {100 * theirs:+.1f} for {live.ref}"
    detail += "." if passed else ". That is clearly worse."
    return safeguard_result("margin", passed, detail, round(own, 4), round(theirs, 4))


def _collapse(now: NextItemScores, before: NextItemScores, live: Version) -> CheckResult:
    """On a broken log both versions do badly, and so do the counts, so only this shows it."""
    own, theirs = now["hit_rate"], before["hit_rate"]
    is_clear = theirs - own > _CLEAR * _errors(now, before) and min(now["cases"], before["cases"]) >= _FEWEST_CASES
    passed = own >= _COLLAPSE * theirs or not is_clear
    detail = f"Its hit rate is {own:.1%}, and {live.ref} had {theirs:.1%} on its own log"
    detail += "." if passed else ". That is under half, so the log may be broken."
    return safeguard_result("hit_rate", passed, detail, own, theirs)


def _baseline(
    name: str, baseline: str, title: str, now: NextItemScores, before: NextItemScores, live: Version, *, allowance: int
) -> CheckResult:
    """The live version must have won clearly, or a small log would be held by luck. `allowance` is in standard errors."""
    rival, old_rival = (scores["baselines"][baseline]["hit_rate"] for scores in (now, before))
    has_won = before["hit_rate"] > old_rival + (2 - allowance) * _error(old_rival, before["cases"])
    keeps_up = now["hit_rate"] > rival - allowance * _error(rival, now["cases"])
    passed = keeps_up or not has_won or now["cases"] < _FEWEST_CASES
    detail = f"Its hit rate is {now['hit_rate']:.1%}, and that of {title} {rival:.1%}"
    detail += "." if passed else f", so it can't beat them, where {live.ref} did."
    return safeguard_result(name, passed, detail, now["hit_rate"], before["hit_rate"])


def freshness(period: Period, before: Period, live: Version) -> CheckResult:
    allowed = min(_STALE_SHARE * (before["end"] - before["start"]), _STALE_SECONDS)
    passed = before["end"] - period["end"] <= allowed
    own, theirs = (f"{datetime.fromtimestamp(one['end'], UTC):%Y-%m-%d %H:%M}" for one in (period, before))
    detail = f"Its log ends at {own} UTC, and that of {live.ref} at {theirs}"
    return safeguard_result("freshness", passed, detail + ("." if passed else ", so it may be an old export."))
