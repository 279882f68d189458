"""The tables. A change here needs a migration: see docs/development.md."""

import hashlib
import time
from datetime import UTC, datetime
from datetime import time as day_time
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)

REVISION = "0001"
UNJUDGED = ("unmeasured", "unreadable", "missed")
"""Every status of a visit but `ok`."""
metadata = MetaData()


class Moment(TypeDecorator[datetime]):
    """A column type for times in UTC. It restores the time zone, which SQLite does not store."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def identity(*parts: object, length: int = 24) -> str:
    """An id that is a hash of these values. It is the same in every database, which is how duplicates are dropped."""
    facts = [part.timestamp() if isinstance(part, datetime) else part for part in parts]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:length]


def new_version() -> int:
    return time.time_ns() // 1000


def _shared(name: str, *columns: Any) -> Table:
    """A table that is copied to the central database. Of two copies of a row, the one with the higher version wins."""
    unsent = text("unsent")
    return Table(
        name,
        metadata,
        Column("id", Text, primary_key=True),
        *columns,
        Column("version", BigInteger, nullable=False, default=new_version),
        Column("unsent", Boolean, nullable=False, default=True),
        Index(f"ix_{name}_unsent", "id", sqlite_where=unsent, postgresql_where=unsent),
    )


def _texts(*names: str) -> list[Column[str]]:
    return [Column(name, Text) for name in names]


def _numbers(*names: str) -> list[Column[float]]:
    return [Column(name, Double) for name in names]


def _at() -> Column[datetime]:
    return Column("at", Moment, nullable=False, index=True)


def _json(name: str) -> Column[Any]:
    return Column(name, JSON(none_as_null=True))


assets = _shared(
    "assets", *_texts("name", "type", "location", "maker", "model"), *_numbers("rated_current"), _json("details")
)
WHOLE_DAY = day_time(12, tzinfo=UTC)
"""The time at which maintenance is stored when only its date is known."""
maintenance = _shared(
    "maintenance", Column("asset", Text, nullable=False, index=True), _at(), *_texts("work", "by"), _json("details")
)
limits = _shared("limits", *_texts("asset", "quantity", "unit", "grade"), *_numbers("low", "high"), _json("details"))
cases = _shared("cases", *_texts("type", "asset", "symptom", "remedy", "opinion", "notes", "alert"), _json("details"))

patrols = _shared(
    "patrols",
    *_texts("robot", "kind", "name", "state", "reason"),
    _at(),
    Column("started", Moment),
    Column("ended", Moment),
    _json("points"),
)
visits = _shared(
    "visits",
    _at(),
    Column("patrol", Text, index=True),
    *_texts("robot", "point", "source", "status", "reason", "grade"),
    Index("ix_visits_point", "point", "at"),
    Index("ix_visits_status", "status", "at"),
)
readings = _shared(
    "readings",
    _at(),
    *_texts("asset", "phase", "part", "quantity", "unit", "grade", "point", "patrol", "source", "screened"),
    *_numbers("value", "air", "peer", "limit"),
    Column("series", Text, nullable=False),
    Index("ix_readings_series", "asset", "series", "at"),
)
evidence = _shared(
    "evidence",
    _at(),
    *_texts("source", "raw_type"),
    Column("size", Integer, nullable=False),
    Column("has_photo", Boolean, nullable=False),
    # These three are null if the records have a folder, because the files are then stored there.
    Column("raw", LargeBinary),
    Column("picture", LargeBinary),
    Column("photo", LargeBinary),
)
findings = _shared(
    "findings",
    _at(),
    Column("alert", Text, nullable=False, index=True),
    *_texts("robot", "source", "point", "patrol", "grade", "evidence"),
    _json("finding"),
)
alerts = _shared(
    "alerts",
    *_texts("robot", "kind"),
    _json("scene"),
    # The remaining columns are computed from the alert's events.
    Column("key", Text, index=True),
    *_texts("asset", "point"),
    Column("state", Text, index=True),
    *_texts("grade", "firm_grade", "source", "evidence"),
    Column("provisional", Boolean),
    Column("quiet", Boolean),
    *(Column(name, Moment) for name in ("raised", "deadline", "closed", "changed")),
    Column("event_count", Integer),
    _json("finding"),
)
events = _shared(
    "events",
    _at(),
    Column("alert", Text, nullable=False, index=True),
    *_texts("kind", "by", "note", "source", "point", "evidence"),
    Column("deadline", Moment),
    Column("quiet", Boolean, nullable=False),
    _json("finding"),
)

# These two tables are local to each database, and are not synchronised.
outbox = Table(
    "outbox",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("event", Text, primary_key=True),
    Column("attempts", Integer, nullable=False, default=0),
    Column("error", Text),
)
state = Table("state", metadata, Column("id", Text, primary_key=True), _json("value"))
