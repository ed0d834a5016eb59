"""Keeps compiled kernels between runs.

Numba's own cache notices only a change to a kernel's own file, though a kernel has its helpers and constants compiled
in. It also refuses to start where no folder can be written. This one is keyed on every source that the kernel's
module imports, reads from folders that it can't write, and does without where it has none.
"""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching, config

_IMPORT = re.compile(rb"^from (wordkin[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _source(module: str) -> bytes:
    """Empty for a name that is not a module's."""
    package, *parts = module.split(".")
    with suppress(FileNotFoundError, NotADirectoryError):
        return Path(sys.modules[package].__path__[0], *parts).with_suffix(".py").read_bytes()
    return b""


@cache
def source_digest(module: str) -> str:
    """A hash of a module's source, and of all the Wordkin source that it imports, directly or not."""
    found, unread = {module}, [module]
    while unread:
        for parent, names in _IMPORT.findall(_source(unread.pop())):
            imported = {parent.decode(), *(f"{parent.decode()}.{name}" for name in re.findall(r"\w+", names.decode()))}
            unread += imported - found
            found |= imported
    return hashlib.sha256(b"\0".join(map(_source, sorted(found)))).hexdigest()[:16]


class _Serializer(caching.CompileResultCacheImpl):  # type: ignore[misc]
    def __init__(self) -> None:
        """Numba's would look for a folder to write to, and fail without one."""


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._py_func, self._impl, self._cache_path = function, _Serializer(), None
        self._prefix = f"{function.__module__.rpartition('.')[2]}.{function.__qualname__}-"

    def _folders(self) -> list[Path]:
        """`NUMBA_CACHE_DIR`, the package's `__pycache__`, and the user's cache folder."""
        locators = [caching.UserProvidedCacheLocator] if config.CACHE_DIR else [caching.InTreeCacheLocator]
        locators.append(caching.UserWideCacheLocator)
        return [Path(kind(self._py_func, self._py_func.__code__.co_filename).get_cache_path()) for kind in locators]

    def _name(self) -> str:
        """The hash is in the file's name, because another release's index may name types that no longer exist."""
        return f"{self._prefix}{source_digest(self._py_func.__module__)}"

    def _file(self, folder: Path) -> Any:
        return caching.IndexDataCacheFile(str(folder), f"{self._name()}.{sys.implementation.cache_tag}", None)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for folder in self._folders():
            with suppress(OSError):
                if saved := self._file(folder).load(self._index_key(signature, context.codegen())):
                    return self._impl.rebuild(context, saved)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        for folder in self._folders() if self._impl.check_cachable(compiled) else ():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                self._file(folder).save(self._index_key(signature, compiled.codegen), self._impl.reduce(compiled))
                for path in folder.glob(f"{self._prefix}*.nb[ic]"):
                    if not path.name.startswith(self._name()):
                        path.unlink()
                return
