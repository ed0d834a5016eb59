"""A progress bar on stderr."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from tqdm import tqdm

from wordkin.store.trainer_process import Progress


@contextmanager
def bar(label: str) -> Iterator[Callable[..., None]]:
    """Gives `show(fraction, label=None, detail="")`. Quick work shows nothing, and a log gets a line a second."""
    layout = "{desc} {percentage:3.0f}% {bar}{postfix}"
    pause = 0.1 if sys.stderr.isatty() else 1
    with tqdm(desc=label, total=1, bar_format=layout, leave=False, delay=0.3, mininterval=pause, miniters=0) as line:

        def show(fraction: float, label: str | None = None, detail: str = "") -> None:
            line.desc, line.postfix = label or line.desc, detail
            line.update(min(fraction, 1) - line.n)

        yield show


@contextmanager
def training_bar() -> Iterator[Callable[[Progress], None]]:
    with bar("starting") as show:

        def report(now: Progress) -> None:
            if now["stage"] != "training":
                return show(now["fraction"], now["stage"])
            detail = f"{tqdm.format_sizeof(now['words_per_second'])} words/s"
            detail += f", {tqdm.format_interval(now['seconds_left'])} left"
            detail += f", loss {now['loss'][-1]:.3f}" if now["loss"] else ""
            return show(now["fraction"], f"epoch {now['epoch']}/{now['epochs']}", detail)

        yield report


def reporting(progress: bool | Callable[[Progress], None]) -> AbstractContextManager[Callable[[Progress], None] | None]:
    """A user's callback, a bar, or nothing."""
    return nullcontext(progress) if callable(progress) else training_bar() if progress else nullcontext()
