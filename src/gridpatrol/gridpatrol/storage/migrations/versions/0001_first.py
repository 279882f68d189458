"""The first format."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text()) for name in names]


def _shared(name: str, *columns: Any) -> None:
    op.create_table(
        name,
        sa.Column("id", sa.Text(), primary_key=True),
        *columns,
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("unsent", sa.Boolean(), nullable=False),
    )
    op.create_index(
        f"ix_{name}_unsent", name, ["id"], sqlite_where=sa.text("unsent"), postgresql_where=sa.text("unsent")
    )


def upgrade() -> None:
    _shared(
        "alerts",
        *_texts("robot", "kind"),
        sa.Column("scene", sa.JSON(none_as_null=True)),
        *_texts("key", "asset", "point", "state", "grade", "firm_grade", "source", "evidence"),
        sa.Column("provisional", sa.Boolean()),
        sa.Column("quiet", sa.Boolean()),
        sa.Column("raised", sa.DateTime(timezone=True)),
        sa.Column("deadline", sa.DateTime(timezone=True)),
        sa.Column("closed", sa.DateTime(timezone=True)),
        sa.Column("changed", sa.DateTime(timezone=True)),
        sa.Column("event_count", sa.Integer()),
        sa.Column("finding", sa.JSON(none_as_null=True)),
    )
    op.create_index("ix_alerts_key", "alerts", ["key"])
    op.create_index("ix_alerts_state", "alerts", ["state"])
    _shared(
        "assets",
        *_texts("name", "type", "location", "maker", "model"),
        sa.Column("rated_current", sa.Double()),
        sa.Column("details", sa.JSON(none_as_null=True)),
    )
    _shared(
        "cases",
        *_texts("type", "asset", "symptom", "remedy", "opinion", "notes", "alert"),
        sa.Column("details", sa.JSON(none_as_null=True)),
    )
    _shared(
        "events",
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("alert", sa.Text(), nullable=False),
        *_texts("kind", "by", "note", "source", "point", "evidence"),
        sa.Column("deadline", sa.DateTime(timezone=True)),
        sa.Column("quiet", sa.Boolean(), nullable=False),
        sa.Column("finding", sa.JSON(none_as_null=True)),
    )
    op.create_index("ix_events_alert", "events", ["alert"])
    op.create_index("ix_events_at", "events", ["at"])
    _shared(
        "evidence",
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        *_texts("source", "raw_type"),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("has_photo", sa.Boolean(), nullable=False),
        sa.Column("raw", sa.LargeBinary()),
        sa.Column("picture", sa.LargeBinary()),
        sa.Column("photo", sa.LargeBinary()),
    )
    op.create_index("ix_evidence_at", "evidence", ["at"])
    _shared(
        "findings",
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("alert", sa.Text(), nullable=False),
        *_texts("robot", "source", "point", "patrol", "grade", "evidence"),
        sa.Column("finding", sa.JSON(none_as_null=True)),
    )
    op.create_index("ix_findings_alert", "findings", ["alert"])
    op.create_index("ix_findings_at", "findings", ["at"])
    _shared(
        "limits",
        *_texts("asset", "quantity", "unit", "grade"),
        sa.Column("low", sa.Double()),
        sa.Column("high", sa.Double()),
        sa.Column("details", sa.JSON(none_as_null=True)),
    )
    _shared(
        "maintenance",
        sa.Column("asset", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        *_texts("work", "by"),
        sa.Column("details", sa.JSON(none_as_null=True)),
    )
    op.create_index("ix_maintenance_asset", "maintenance", ["asset"])
    op.create_index("ix_maintenance_at", "maintenance", ["at"])
    op.create_table(
        "outbox",
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("channel", "event"),
    )
    _shared(
        "patrols",
        *_texts("robot", "kind", "name", "state", "reason"),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("started", sa.DateTime(timezone=True)),
        sa.Column("ended", sa.DateTime(timezone=True)),
        sa.Column("points", sa.JSON(none_as_null=True)),
    )
    op.create_index("ix_patrols_at", "patrols", ["at"])
    _shared(
        "readings",
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        *_texts("asset", "phase", "part", "quantity", "unit", "grade", "point", "patrol", "source", "screened"),
        sa.Column("value", sa.Double()),
        sa.Column("air", sa.Double()),
        sa.Column("peer", sa.Double()),
        sa.Column("limit", sa.Double()),
        sa.Column("series", sa.Text(), nullable=False),
    )
    op.create_index("ix_readings_at", "readings", ["at"])
    op.create_index("ix_readings_series", "readings", ["asset", "series", "at"])
    op.create_table(
        "state",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("value", sa.JSON(none_as_null=True)),
        sa.PrimaryKeyConstraint("id"),
    )
    _shared(
        "visits",
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        *_texts("patrol", "robot", "point", "source", "status", "reason", "grade"),
    )
    op.create_index("ix_visits_at", "visits", ["at"])
    op.create_index("ix_visits_patrol", "visits", ["patrol"])
    op.create_index("ix_visits_point", "visits", ["point", "at"])
    op.create_index("ix_visits_status", "visits", ["status", "at"])
