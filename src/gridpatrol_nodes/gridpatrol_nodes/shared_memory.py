"""Fast DDS's shared memory. By default it is smaller than one frame, and large frames are then lost or late."""

import fcntl
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from gridpatrol.resources import CONFIG

PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
OWN_TRANSPORTS = PROFILE_VARIABLE, "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS"
SEGMENT_BYTES = 25 * 2**20
"""As the profiles in config/dds/ have it: room for one 4K colour frame."""


def room_for_frames(environment: Mapping[str, str]) -> dict[str, str]:
    """Variables for a node. There are none where the user has chosen transports, or keeps DDS off the network."""
    chosen = any(map(environment.get, OWN_TRANSPORTS)) or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists()
    reach = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") or "SUBNET"
    if chosen or reach not in ("SUBNET", "SYSTEM_DEFAULT") or environment.get("ROS_LOCALHOST_ONLY") == "1":
        return {}
    return {PROFILE_VARIABLE: str((CONFIG / "dds" / "large_frames.xml").resolve())}


def free_abandoned(folder: Path = Path("/dev/shm")) -> None:
    """A killed node leaves its segment behind, so one that keeps dying would fill the memory.

    Its owner holds a lock on the file beside it for as long as it lives, and takes that just after making it.
    """
    for lock in folder.glob(f"fastrtps_{'[0-9a-f]' * 16}_el"):
        segment = lock.with_name(lock.name.removesuffix("_el"))
        with suppress(OSError), lock.open() as stream:
            if (
                0 <= segment.stat().st_size - SEGMENT_BYTES < SEGMENT_BYTES / 10
                and time.time() - lock.stat().st_mtime > 1
            ):
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
                segment.unlink()
                lock.unlink()
