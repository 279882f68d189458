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
"""A deep queue, because many sensors share one topic and a new reading does not replace the earlier ones."""
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
ALERTS = QoSProfile(depth=1000, durability=DurabilityPolicy.TRANSIENT_LOCAL)
FAULTS = QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)
RECENT = QoSProfile(depth=12, durability=DurabilityPolicy.TRANSIENT_LOCAL, lifespan=Duration(seconds=60))
"""Keeps recent findings for an alert publisher that is still starting, or is restarting after a crash."""
REPLAY = QoSProfile(depth=REPLAY_WINDOW + 1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""Holds the whole window for a stage that starts late, so the order in which nodes start does not matter."""


def chain(replay: bool) -> QoSProfile:
    return REPLAY if replay else NEWEST


def results(replay: bool) -> QoSProfile:
    """The profile for graded frames. Its queue is deep, because any one frame may be the only view of a fault."""
    return REPLAY if replay else QoSProfile(depth=30)
