"""The environment that keeps the demo and the tests away from any real robot."""

import fcntl
import os
import tempfile
from collections.abc import MutableMapping
from pathlib import Path

from gridpatrol.errors import UsageError
from gridpatrol.resources import CONFIG
from gridpatrol_nodes.transport.shared_memory import PROFILE_VARIABLES, profile_variable

DOMAINS = range(60, 100)
NETWORK_VARIABLES = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS_LOCALHOST_ONLY",
    "FASTDDS_ENVIRONMENT_FILE",
    *PROFILE_VARIABLES,
)
"""Variables that could override the loopback profile, and are therefore removed."""


def _claim_domain(users_domain: str | None) -> int:
    """Reserve a ROS domain, other than the user's own, until this process ends.

    Each simulation needs its own, because two in one domain would follow each other's /clock.
    """
    for domain in sorted(DOMAINS, key=lambda domain: (domain - os.getpid()) % len(DOMAINS)):
        if str(domain) == users_domain:
            continue
        path = Path(tempfile.gettempdir(), f"gridpatrol-{os.getuid()}-domain-{domain}.lock")
        lock = os.open(path, os.O_CREAT | os.O_NOFOLLOW, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
        else:
            return domain
    raise UsageError(f"other demos or tests use every ROS domain from {DOMAINS[0]} to {DOMAINS[-1]}")


def isolate(environment: MutableMapping[str, str]) -> None:
    """Put Fast DDS on loopback, in a domain of its own."""
    for name in NETWORK_VARIABLES:
        environment.pop(name, None)
    environment[profile_variable(environment)] = str((CONFIG / "dds" / "loopback.xml").resolve())
    environment.update(
        RMW_IMPLEMENTATION="rmw_fastrtps_cpp",
        ROS_DOMAIN_ID=str(_claim_domain(environment.get("ROS_DOMAIN_ID"))),
        # SYSTEM_DEFAULT leaves discovery to the loopback profile. LOCALHOST would replace the profile's shared memory
        # segment with one that is too small for a frame.
        ROS_AUTOMATIC_DISCOVERY_RANGE="SYSTEM_DEFAULT",
    )
