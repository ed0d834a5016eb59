"""Prometheus metrics. A label is a route's pattern and never a word, so their number is bounded."""

import os
from collections.abc import Iterator
from functools import cache

from prometheus_client import REGISTRY, CollectorRegistry, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

_SECONDS = Histogram(
    "wordkin_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.0005, 0.002, 0.01, 0.05, 0.25, 1, 5, 30),
)
_series = cache(_SECONDS.labels)


def observe(method: str, route: str, status: int, seconds: float) -> None:
    _series(method, route, status).observe(seconds)


def exposition(jobs: int | None) -> bytes:
    """Summed over all of the server's processes. `jobs` is None where the queue can't be reached."""
    requests, queue = REGISTRY, CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        multiprocess.MultiProcessCollector(requests := CollectorRegistry())
    queue.register(_Queue(jobs))
    return generate_latest(requests) + generate_latest(queue)


class _Queue(Collector):
    def __init__(self, jobs: int | None) -> None:
        self._jobs = jobs

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("wordkin_queue_up", "Whether the job queue can be reached.", self._jobs is not None)
        if self._jobs is not None:
            yield GaugeMetricFamily("wordkin_jobs_active", "Jobs that are queued or running.", self._jobs)
