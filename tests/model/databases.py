"""Real databases for the exported SQL. PostgreSQL is started here, on a socket of its own."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

DIALECTS = ["sqlite", "duckdb", "postgresql"]
ZONE = "America/St_Johns"  # a session's zone must not matter


def postgres_programs():
    """Debian keeps them off the path."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if found[-1] is None:
        reason = "PostgreSQL is not installed: initdb was not found"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return Path(found[-1]).resolve().parent


@contextmanager
def postgres():
    programs = postgres_programs()
    import psycopg

    # A socket's path must be short, which pytest's own folders are not.
    with tempfile.TemporaryDirectory(prefix="pg") as folder:
        user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, env={"PATH": os.defpath}, check=True)

        run("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        settings = f"-k '{folder}' -p 5432 -c listen_addresses='' -c jit=off -c TimeZone={ZONE}"
        run("pg_ctl", "-o", settings, "-l", "log", "-w", "start")
        try:
            place = {"host": folder, "hostaddr": "", "port": 5432}
            with psycopg.connect(**place, user="test", dbname="postgres", autocommit=True) as link:
                yield link
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")


@contextmanager
def connected(dialect):
    if dialect == "postgresql":
        with postgres() as link:
            yield Database(dialect, link)
        return
    link = {"sqlite": sqlite3, "duckdb": duckdb}[dialect].connect(":memory:")
    if dialect == "duckdb":
        link.execute(f"SET threads = 1; SET TimeZone = '{ZONE}'")
    try:
        yield Database(dialect, link)
    finally:
        link.close()


def column_type(kind):
    if pa.types.is_decimal(kind):
        return f"NUMERIC({kind.precision}, {kind.scale})"
    if pa.types.is_timestamp(kind):
        return "TIMESTAMPTZ" if kind.tz else "TIMESTAMP_NS" if kind.unit == "ns" else "TIMESTAMP"
    if pa.types.is_integer(kind):
        return "NUMERIC(20, 0)" if kind == pa.uint64() else "BIGINT"
    names = {"float": "REAL", "double": "DOUBLE PRECISION", "bool": "BOOLEAN", "date32": "DATE"}
    return (names | {"time64": "TIME"}).get(str(kind).partition("[")[0], "TEXT")


class Database:
    def __init__(self, dialect, link):
        self.dialect = dialect
        self.link = link

    def stored(self, value):
        """SQLite's driver takes only numbers and text."""
        is_plain = isinstance(value, float | str | None) or self.dialect != "sqlite"
        return value if is_plain or (isinstance(value, int) and value < 2**63) else str(value)

    def labels(self, model, table, types=()):
        """Of an Arrow table or a frame, in columns of its own types unless `types` has others."""
        if not isinstance(table, pa.Table):
            table = pa.Table.from_pandas(table, preserve_index=False)
        table = table.append_column("place", [range(len(table))])
        types = {field.name: column_type(field.type) for field in table.schema} | dict(types)
        quoted = (name.replace('"', '""') for name in types)
        columns = (f'"{name}" {kind}' for name, kind in zip(quoted, types.values(), strict=True))
        self.link.execute("DROP TABLE IF EXISTS t")
        self.link.execute(f"CREATE TEMPORARY TABLE t ({', '.join(columns)})")
        if self.dialect == "duckdb":
            self.link.from_arrow(table).insert_into("t")
        else:
            marks = ", ".join(["?" if self.dialect == "sqlite" else "%s"] * len(types))
            rows = [list(map(self.stored, row.values())) for row in table.to_pylist()]
            self.link.cursor().executemany(f"INSERT INTO t VALUES ({marks})", rows)
        query = f"SELECT {model.to_sql(self.dialect)} FROM t ORDER BY place"
        return [label for (label,) in self.link.execute(query).fetchall()]
