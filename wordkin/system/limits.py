"""The machine's limits, and those on input that hold through every interface. Each refusal names its limit."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wordkin.errors import BadInput, TooLarge

MAX_TOKEN = 4096  # characters in a word of the vocabulary
MAX_ROW = 1 << 26  # characters in a row of a table
MAX_UNBROKEN = 1 << 24  # characters of text without a space


def _bytes(variable: str) -> int | None:
    if not (value := os.environ.get(variable)):
        return None
    from pydantic import ByteSize, TypeAdapter  # noqa: PLC0415 (24 ms)

    try:
        return TypeAdapter(ByteSize).validate_python(value)
    except ValueError:
        raise BadInput(f"{variable} is a size such as 500MB or 8GB, not {value!r}.") from None


def size(count: float) -> str:
    unit, scale = next((pair for pair in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)) if count >= pair[1]), ("bytes", 1))
    return f"{round(count / scale, 1):,g} {unit}"


def check_unpacked(name: str, count: int) -> None:
    if count > (limit := _bytes("WORDKIN_MAX_UNPACKED") or 200 * 10**9):
        raise TooLarge(f"{name} unpacks to more than {size(limit)}, the limit that WORDKIN_MAX_UNPACKED sets.")


def memory_limit() -> int:
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return _bytes("WORDKIN_MAX_MEMORY") or int(0.8 * min(physical, memory_quota()))


def check_memory(what: str, count: float, remedy: str) -> None:
    if count > (limit := memory_limit()):
        raise TooLarge(
            f"{what} needs about {size(count)} of memory, and WORDKIN_MAX_MEMORY allows {size(limit)}. {remedy}"
        )


_ROOT, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def cpu_quota() -> float:
    """Of this process's control group, as a container or systemd sets it. It is infinite where there is none."""
    quotas = [*_cgroup_numbers("", "cpu.max"), *_cgroup_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min((quota / period for quota, period in quotas if quota > 0), default=math.inf)


def memory_quota() -> float:
    limits = [*_cgroup_numbers("", "memory.max"), *_cgroup_numbers("memory", "memory.limit_in_bytes")]
    return min((limit for (limit,) in limits), default=math.inf)


def _cgroup_numbers(controller: str, *names: str) -> Iterator[list[int]]:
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
