"""DuckDB, which reads and writes the tables. It stays off the network."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

from fewtrials.errors import FewtrialsError

Database = duckdb.DuckDBPyConnection


@contextmanager
def database(failure: str) -> Iterator[tuple[Database, Path]]:
    """A database in memory and a scratch folder. `failure` opens the message of any error."""
    with tempfile.TemporaryDirectory(prefix="fewtrials-") as scratch:
        settings = {
            "autoinstall_known_extensions": "false",
            "autoload_known_extensions": "false",
            "temp_directory": scratch,
        }
        try:
            with closing(duckdb.connect(config={**settings})) as connection:
                connection.execute("SET enable_progress_bar = false")
                yield connection, Path(scratch)
        except (duckdb.Error, OSError) as error:
            cause = str(error).partition("\n")[0].replace(scratch, "")
            raise FewtrialsError(f"{failure}: {cause}") from None


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
