"""Prometheus metrics. A label is a route's pattern or a model's name, and never a word, so their number is bounded."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from wordkin.errors import WordkinError
from wordkin.queries.filters import Results
from wordkin.store.registry import Store

_SECONDS = Histogram(
    "wordkin_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.0005, 0.002, 0.01, 0.05, 0.25, 1, 5, 30),
)
_series = cache(_SECONDS.labels)
_RECOMMENDING = (
    Counter("wordkin_recommendations", "Lists that /recommend has given.", ["model"]),
    Counter("wordkin_recommendation_fallbacks", "Those that fell back on the popular items.", ["model"]),
    Counter("wordkin_session_items", "The distinct items of the sessions that it was asked about.", ["model"]),
    Counter("wordkin_unknown_items", "Those that the version didn't know.", ["model"]),
)
_OF_STORE = CollectorRegistry()


def observe(method: str, route: str, status: int, seconds: float) -> None:
    _series(method, route, status).observe(seconds)


def count_recommendations(sessions: Sequence[Sequence[str]], found: Sequence[Results]) -> None:
    fallbacks = items = unknown = 0
    for session, results in zip(map(set, sessions), found, strict=True):
        fallbacks, items = fallbacks + bool(results.fallback), items + len(session)
        unknown += sum(entry["word"] in session for entry in results.unknown)
    for counter, count in zip(
        _counters(found[0].model.partition("@")[0]), (len(found), fallbacks, items, unknown), strict=True
    ):
        if count:
            counter.inc(count)


@cache
def _counters(model: str) -> list[Counter]:
    return [counter.labels(model) for counter in _RECOMMENDING]


def exposition(jobs: int | None, lag: float | None) -> bytes:
    """Summed over all of the server's processes. `jobs` is None where the queue can't be reached.

    `lag` is None for a server that neither keeps a backup nor follows one.
    """
    requests, gauges = REGISTRY, CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        multiprocess.MultiProcessCollector(requests := CollectorRegistry())
    gauges.register(_Gauges(jobs, lag))
    return generate_latest(requests) + generate_latest(gauges) + generate_latest(_OF_STORE)


@cache
def watch_live_versions(root: Path) -> None:
    _OF_STORE.register(_LiveVersions(Store(root)))


class _LiveVersions(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        numbers = GaugeMetricFamily("wordkin_live_version", "The number of the live version.", labels=["model"])
        ages = GaugeMetricFamily("wordkin_live_version_age_seconds", "Time since it was made.", labels=["model"])
        with suppress(OSError):
            for name in self._store.names():
                with suppress(WordkinError):  # none is live, or it is damaged
                    _, number = self._store.resolve(name)
                    numbers.add_metric([name], number)
                    if manifest := self._store.describe(f"{name}@{number}")["manifest"]:
                        ages.add_metric([name], time.time() - datetime.fromisoformat(manifest["created"]).timestamp())
        yield from (numbers, ages)


class _Gauges(Collector):
    def __init__(self, jobs: int | None, lag: float | None) -> None:
        self._jobs, self._lag = jobs, lag

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("wordkin_queue_up", "Whether the job queue can be reached.", self._jobs is not None)
        if self._jobs is not None:
            yield GaugeMetricFamily("wordkin_jobs_active", "Jobs that are queued or running.", self._jobs)
        if self._lag is not None:
            meaning = "Time since the store and its backup were last known to be in step."
            yield GaugeMetricFamily("wordkin_backup_lag_seconds", meaning, self._lag)
