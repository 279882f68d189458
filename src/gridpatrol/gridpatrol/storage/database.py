"""Opening the records: SQLite in a folder, or PostgreSQL by URL."""

import fcntl
import json
import os
import shutil
import ssl
import tempfile
import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import (
    JSON,
    URL,
    BigInteger,
    Connection,
    Engine,
    StaticPool,
    Table,
    cast,
    create_engine,
    event,
    func,
    inspect,
    literal,
    literal_column,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from gridpatrol.errors import RecordsError, UsageError
from gridpatrol.network import is_loopback
from gridpatrol.storage import schema

DATABASE_FILE = "records.sqlite"
MIGRATIONS = Path(__file__).with_name("migrations")
WAIT_SECONDS = 20
SSL_MODES = ("verify-full", "disable")
SCHEMA_LOCK = 0x67726964
Row = Mapping[Any, Any]
_MIGRATING = threading.Lock()
_to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=datetime.isoformat).encode


class Records:
    """One database. With a folder, its evidence is kept there as files; without one, in the database."""

    def __init__(self, engine: Engine, name: str, folder: Path | None = None) -> None:
        self.engine, self.name, self.folder = engine, name, folder
        self.read_only = False
        self._lock: AbstractContextManager[Any] = threading.RLock() if engine.url.database is None else nullcontext()
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    @classmethod
    def open(cls, place: str | Path, create: bool = True, wait: float = WAIT_SECONDS) -> "Records":
        """Open an output folder or a postgresql:// URL. `wait` is the seconds to wait for another writer's lock."""
        if "://" in str(place):
            url = postgresql_url(str(place))
            return cls(_postgresql(url), f"postgresql://{url.host}/{url.database}")
        folder = Path(place).expanduser().absolute()
        if not create and not (folder / DATABASE_FILE).is_file():
            raise UsageError(f"{place} holds no records: name the output folder of a robot, a replay or 'inspect'")
        database = folder / DATABASE_FILE
        if not create and not database.stat().st_size and any(folder.glob("evidence/*")):
            raise UsageError(f"{database} is empty, but its evidence is there: restore it from a backup")
        if not create and not (os.access(folder, os.W_OK) and os.access(database, os.W_OK)):
            records = cls(_read_only_sqlite(database), str(folder), folder)
            records.read_only = True
            return records
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise RecordsError(f"{folder}: {error.strerror}") from error
        return cls(_sqlite(str(folder / DATABASE_FILE), wait), str(folder), folder)

    @classmethod
    def in_memory(cls) -> "Records":
        return cls(_sqlite(None, 0), "memory")

    def close(self) -> None:
        self.engine.dispose()

    def reading(self) -> AbstractContextManager[Connection]:
        return self._transaction(writes=False)

    def writing(self) -> AbstractContextManager[Connection]:
        """A write transaction. It is committed to disk when the block ends, or rolled back on an error."""
        if self.read_only:
            raise RecordsError(f"{self.name} can only be read")
        return self._transaction(writes=True)

    @contextmanager
    def alone(self, job: str) -> Iterator[None]:
        """Waits until no other process does this job on these records. It holds no transaction open."""
        number = zlib.crc32(job.encode())
        try:
            with ExitStack() as stack:
                if self.engine.dialect.name == "postgresql":
                    connection = stack.enter_context(
                        self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
                    )
                    connection.execute(select(func.pg_advisory_lock(cast(number, BigInteger))))
                    stack.callback(connection.execute, select(func.pg_advisory_unlock(cast(number, BigInteger))))
                elif self.folder:
                    fcntl.flock(stack.enter_context((self.folder / f".job-{number:08x}.lock").open("a")), fcntl.LOCK_EX)
                yield
        except (SQLAlchemyError, OSError) as error:
            raise RecordsError(f"{self.name}: {_cause(error)}") from error

    def rows(self, query: Any) -> Sequence[Row]:
        with self.reading() as connection:
            return rows(connection, query)

    @contextmanager
    def _transaction(self, writes: bool) -> Iterator[Connection]:
        try:
            with self._lock, self.engine.connect() as connection, connection.begin():
                if connection.dialect.name == "sqlite":
                    # Take the write lock at the start. If SQLite has to upgrade a read transaction while another writer
                    # is active, it fails at once instead of waiting.
                    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
                yield connection
        except (SQLAlchemyError, OSError) as error:
            raise RecordsError(f"{self.name}: {_cause(error)}") from error

    def _migrate(self) -> None:
        with self.reading() as connection:
            is_versioned = inspect(connection).has_table("alembic_version")
            if is_versioned and connection.exec_driver_sql("SELECT * FROM alembic_version").scalar() == schema.REVISION:
                return
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        with _MIGRATING, self.writing() as connection:
            if connection.dialect.name == "postgresql":
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({SCHEMA_LOCK})")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise UsageError(f"{self.name} is from a later gridpatrol, or another program: upgrade") from error


def _cause(error: Exception) -> str:
    cause = getattr(error, "orig", None) or error
    if cause.args and isinstance(cause.args[0], dict):
        return str(cause.args[0].get("M"))
    return getattr(cause, "strerror", None) or str(cause)


def _sqlite(path: str | None, wait: float) -> Engine:
    arguments = {"timeout": wait, "isolation_level": None, "check_same_thread": False}
    pool = {} if path else {"poolclass": StaticPool}
    engine = create_engine(
        URL.create("sqlite", database=path), connect_args=arguments, json_serializer=_to_json, **pool
    )

    @event.listens_for(engine, "connect")
    def prepare(connection: Any, _: Any) -> None:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute("PRAGMA journal_size_limit=4000000")

    return engine


def _read_only_sqlite(database: Path) -> Engine:
    """SQLite cannot make its side files on a read-only disk, so the database is read from a copy.

    The copy takes the write-ahead log along, which holds the latest records after a power failure.
    """
    scratch = tempfile.TemporaryDirectory(prefix="gridpatrol-")
    for file in (database, database.with_name(f"{database.name}-wal")):
        if file.exists():
            shutil.copyfile(file, Path(scratch.name, file.name))
    engine = _sqlite(str(Path(scratch.name, database.name)), 0)
    event.listen(engine, "engine_disposed", lambda _: scratch.cleanup())
    return engine


def postgresql_url(text: str) -> URL:
    """Parse and check a database URL. Error messages never repeat it, as it may hold a password."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise UsageError("the database URL is malformed: write postgresql://USER@HOST/DATABASE") from None
    if url.get_backend_name() not in ("postgresql", "postgres") or not (url.username and url.host and url.database):
        raise UsageError("a database URL has the form postgresql://USER@HOST/DATABASE; for SQLite, name a folder")
    if "@" in f"{url.host}{url.database}":
        raise UsageError("the database URL has an @ too many: put the password in PGPASSWORD, or write @ as %40")
    if url.query.keys() - {"sslmode", "sslrootcert"} or url.query.get("sslmode", "disable") not in SSL_MODES:
        raise UsageError("a database URL takes only sslrootcert=FILE, and sslmode=verify-full or disable, as options")
    return url


def ssl_context(url: URL) -> ssl.SSLContext | bool:
    """Beyond this computer, it encrypts and checks the server's certificate, unless the URL says otherwise."""
    mode = url.query.get("sslmode", "disable" if is_loopback(url.host or "") and not url.query else "verify-full")
    authority = url.query.get("sslrootcert")
    return mode != "disable" and ssl.create_default_context(cafile=str(authority) if authority else None)


def _postgresql(url: URL) -> Engine:
    # The server ends idle transactions, so that a robot that loses its network in one does not keep its locks.
    arguments: dict[str, Any] = {
        "timeout": 3 * WAIT_SECONDS,
        "startup_params": {"idle_in_transaction_session_timeout": f"{WAIT_SECONDS}s"},
    }
    arguments["ssl_context"] = ssl_context(url)
    url = url.set(drivername="postgresql+pg8000", password=url.password or os.environ.get("PGPASSWORD"), query={})
    return create_engine(url, connect_args=arguments, pool_pre_ping=True, json_serializer=_to_json)


def rows(connection: Connection, query: Any) -> Sequence[Row]:
    return connection.execute(query).mappings().all()


def _insert(connection: Connection, table: Table, listed: list[Row]) -> tuple[Any, list[Row] | None]:
    """The INSERT statement for these rows in the connection's dialect, and its parameters."""
    if connection.dialect.name == "sqlite":
        return sqlite.insert(table), listed
    if len(listed) == 1 or table is schema.evidence:
        return postgresql.insert(table), listed
    # The rows are sent as one JSON document, since the driver is slow with many parameters.
    names = list({name: None for row in listed for name in row if name in table.c})
    document = _to_json(list(map(dict, listed)))
    given = func.json_populate_recordset(literal_column(f"NULL::{table.name}"), cast(literal(document), JSON))
    return postgresql.insert(table).from_select(names, select(given.table_valued(*names))), None


def add(connection: Connection, table: Table, new: Iterable[Row]) -> set[str]:
    """Insert the rows that are not there yet. Returns their ids."""
    if not (listed := list(new)):
        return set()
    insert, parameters = _insert(connection, table, listed)
    return set(connection.scalars(insert.on_conflict_do_nothing().returning(list(table.primary_key)[-1]), parameters))


def put(connection: Connection, table: Table, new: Iterable[Row]) -> None:
    """Insert the rows, or replace those of a lower version."""
    if not (listed := list(new)):
        return
    insert, parameters = _insert(connection, table, listed)
    newer = insert.excluded.version > table.c.version if "version" in table.c else None
    replaced = {column.name: column for column in insert.excluded if column.name != "id"}
    connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=replaced, where=newer), parameters)


def recall(connection: Connection, name: str) -> Any:
    return connection.scalar(select(schema.state.c.value).where(schema.state.c.id == name))


def remember(connection: Connection, name: str, value: Any) -> None:
    put(connection, schema.state, [{"id": name, "value": value}])
