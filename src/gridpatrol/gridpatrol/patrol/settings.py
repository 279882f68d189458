"""A mission's retry counts and timeouts. All times are in seconds."""

from pydantic import Field

from gridpatrol.resources import Strict


class MissionSettings(Strict):
    attempts: int = Field(3, ge=1, le=10, description="tries at reaching a point, at measuring it, and at docking")
    retry_wait: float = Field(10, ge=0, description="seconds between tries at a motion")
    motion_timeout: float = Field(600, gt=0, description="seconds after which a motion is cancelled as failed")
    settle: float = Field(2, ge=0, description="seconds for the view to come to rest")
    result_timeout: float = Field(15, gt=0, description="seconds to wait for the pan-tilt unit, and for a result")
    nav2_timeout: float = Field(60, gt=0, description="seconds without Nav2, or without an answer to a cancel")
    battery_timeout: float = Field(30, gt=0, description="seconds after which a battery's last message is too old")
