"""QoS profiles, named by purpose."""

from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

REPLAY_WINDOW = 3
"""Frames that the driver lets into the chain before it waits for the first of them."""

SENSOR_INPUT = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""Matches best-effort and reliable publishers alike, and keeps the newest message."""
NEWEST = QoSProfile(depth=1)
OUTPUT = QoSProfile(depth=10)
"""Reliable, as RViz's displays ask by default."""
READINGS = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
"""Many sensors share one topic, so a reading does not stand for those before it."""
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
ALERTS = QoSProfile(depth=1000, durability=DurabilityPolicy.TRANSIENT_LOCAL)
FAULTS = QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)
RECENT = QoSProfile(depth=12, durability=DurabilityPolicy.TRANSIENT_LOCAL, lifespan=Duration(seconds=60))
"""Held for an alert publisher that is still starting, or has died and starts again."""
REPLAY = QoSProfile(depth=REPLAY_WINDOW + 1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""Holds the whole window for a stage that starts late, so the order in which nodes start does not matter."""


def chain(replay: bool) -> QoSProfile:
    return REPLAY if replay else NEWEST


def results(replay: bool) -> QoSProfile:
    """A frame that has been graded is not dropped for a newer one: its findings may be the only sight of a fault."""
    return REPLAY if replay else QoSProfile(depth=30)
