"""Settings of the records. Every node reads these, so this file imports no database library."""

from pydantic import Field

from gridpatrol.resources import Strict


class RetentionSettings(Strict):
    evidence_mb: float = Field(
        2000, gt=0, description="the oldest evidence of closed alerts is removed above this size"
    )
    history_rows: int = Field(5_000_000, ge=1, description="readings, findings and visits to keep, of each")
