"""A user's DuckDB query in the place of a file. Only the command line and Python reach this, and never a request."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from wordkin.errors import BadInput
from wordkin.system.cores import cores
from wordkin.system.limits import memory_limit

if TYPE_CHECKING:
    import duckdb

# ruff: noqa: PLC0415 (DuckDB, 85 ms)

QUERY = "The query's result"  # what errors call it
_MEMORY = 10**9  # past it, DuckDB works on disk
_LEAST_MEMORY = 250e6  # with which it can still sort on disk
_MOST_THREADS = 4  # each takes a share of that memory


@dataclass(frozen=True)
class Query:
    sql: str

    def write(self, path: Path) -> Path:
        """Streams its rows to a `.parquet` or a `.json` file, which is then read as any other."""
        import duckdb

        try:
            with scratch_database(path.with_suffix(".spill")) as database:
                database.execute("SET python_enable_replacements = false")  # or it would see this function's variables
                statements = database.extract_statements(self.sql)
                if not statements or statements[-1].type != duckdb.StatementType.SELECT:
                    raise BadInput("The `sql` gives no rows. End it with a SELECT.", option="sql")
                for statement in statements[:-1]:
                    database.execute(statement)
                database.sql(statements[-1]).create_view("wordkin_result")
                database.execute(f"COPY wordkin_result TO {duckdb.ConstantExpression(os.fspath(path))}")
        except duckdb.Error as error:
            raise BadInput(f"The `sql` failed. {error}", option="sql") from None
        return path

    @contextmanager
    def as_file(self, suffix: str) -> Iterator[Path]:
        with TemporaryDirectory() as folder:
            yield self.write(Path(folder, f"query{suffix}"))


def given_or_query(given: Any, sql: str | None) -> Any:
    """`given` is the caller's files or table, or None."""
    if (given is None) == (sql is None):
        raise BadInput("Give either the data to read, or a query as `sql`, and not both.", option="sql")
    return given if sql is None else Query(sql)


@contextmanager
def scratch_database(spill: Path, **settings: Any) -> Iterator["duckdb.DuckDBPyConnection"]:
    """In bounded memory. What doesn't fit goes to the folder `spill`, which is removed afterwards."""
    import duckdb

    shutil.rmtree(spill, ignore_errors=True)  # from an attempt that was killed
    spill.mkdir()
    settings["memory_limit"] = f"{min(_MEMORY, max(memory_limit() // 2, _LEAST_MEMORY))}B"
    settings |= {"threads": min(cores(), _MOST_THREADS), "temp_directory": str(spill)}
    try:
        with duckdb.connect(config=settings) as database:
            database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            yield database
    finally:
        shutil.rmtree(spill, ignore_errors=True)
