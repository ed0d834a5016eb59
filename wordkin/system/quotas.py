"""The limits of this process's control group, as a container or systemd sets them. Each is infinite where there is none."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_ROOT, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def cpus() -> float:
    quotas = [*_numbers("", "cpu.max"), *_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min((quota / period for quota, period in quotas if quota > 0), default=math.inf)


def memory() -> float:
    limits = [*_numbers("", "memory.max"), *_numbers("memory", "memory.limit_in_bytes")]
    return min((limit for (limit,) in limits), default=math.inf)


def _numbers(controller: str, *names: str) -> Iterator[list[int]]:
    """Those of the files `names`, in the process's group and each group above it. Version 2 has no `controller`."""
    with suppress(OSError):
        for _, controllers, path in (line.split(":", 2) for line in _OWN_GROUPS.read_text().splitlines()):
            if controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                for group in (own, *own.parents):
                    with suppress(OSError, ValueError):  # "max" is no limit
                        yield [
                            int(word)
                            for name in names
                            for word in (_ROOT / controller / group / name).read_text().split()
                        ]
