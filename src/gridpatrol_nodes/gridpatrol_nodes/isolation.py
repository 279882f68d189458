"""The environment that keeps the demo and the tests away from any real robot."""

import os
from collections.abc import MutableMapping

from gridpatrol.resources import CONFIG

DOMAINS = range(60, 100)
OUTWARD = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS_LOCALHOST_ONLY",
    "FASTDDS_ENVIRONMENT_FILE",
)
"""Variables to remove."""


def isolate(environment: MutableMapping[str, str]) -> None:
    """Put Fast DDS on loopback, in a domain other than the user's."""
    others = [domain for domain in DOMAINS if str(domain) != environment.get("ROS_DOMAIN_ID")]
    for name in OUTWARD:
        environment.pop(name, None)
    environment.update(
        RMW_IMPLEMENTATION="rmw_fastrtps_cpp",
        ROS_DOMAIN_ID=str(others[os.getpid() % len(others)]),
        FASTRTPS_DEFAULT_PROFILES_FILE=str((CONFIG / "dds" / "loopback.xml").resolve()),
        # Leaves discovery to that profile. LOCALHOST would replace its shared memory with too small a segment.
        ROS_AUTOMATIC_DISCOVERY_RANGE="SYSTEM_DEFAULT",
    )
