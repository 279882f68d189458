"""Workarounds for Fast DDS's shared memory transport.

Its default segment is too small for a frame, and a process that is killed leaves stale files behind.
"""

import fcntl
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from gridpatrol.resources import CONFIG

# Fast DDS 2, which Jazzy has, still names its variables and files after Fast RTPS.
PROFILE_VARIABLES = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
PROFILE_FILES = "DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"
OWN_TRANSPORTS = *PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS"
SEGMENT_LOCK = re.compile(r"fast(rtps|dds)_[0-9a-f]{16}_el")
PORT_LOCK = re.compile(r"(/dev/shm/fast(?:rtps|dds)_port\d+)_el")
SEGMENT_BYTES = 25 * 2**20
"""The segment size that the profiles in config/dds/ set. It has room for one 4K colour frame."""
PORT_CHECK_SECONDS = 2.0


def profile_variable(environment: Mapping[str, str]) -> str:
    """The environment variable that names a Fast DDS profile.

    Versions after Jazzy warn about its name, or ignore it.
    """
    return PROFILE_VARIABLES[0] if environment.get("ROS_DISTRO") == "jazzy" else PROFILE_VARIABLES[1]


def room_for_frames(environment: Mapping[str, str]) -> dict[str, str]:
    """The environment variables that give a node a segment large enough for frames.

    There are none if the user has configured the transports or has restricted discovery, so that those settings stay in
    force.
    """
    chosen = any(map(environment.get, OWN_TRANSPORTS)) or any(Path(name).exists() for name in PROFILE_FILES)
    reach = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") or "SUBNET"
    if chosen or reach not in ("SUBNET", "SYSTEM_DEFAULT") or environment.get("ROS_LOCALHOST_ONLY") == "1":
        return {}
    return {profile_variable(environment): str((CONFIG / "dds" / "large_frames.xml").resolve())}


def free_abandoned(folder: Path = Path("/dev/shm")) -> None:
    """Delete the segments that killed nodes left behind, which would fill the memory if a node kept dying.

    A living owner holds a lock on the file beside its segment. It takes that lock just after creating the file, so
    files less than a second old are skipped.
    """
    for lock in [file for file in folder.glob("fast*_el") if SEGMENT_LOCK.fullmatch(file.name)]:
        segment = lock.with_name(lock.name.removesuffix("_el"))
        with suppress(OSError), lock.open() as stream:
            if (
                0 <= segment.stat().st_size - SEGMENT_BYTES < SEGMENT_BYTES / 10
                and time.time() - lock.stat().st_mtime > 1
            ):
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
                segment.unlink()
                lock.unlink()


def _open_files() -> list[str]:
    names = []
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            names.append(str(descriptor.readlink()))
    return names


def _own_ports() -> dict[str, int]:
    """The ports that this process listens on, each with its file's inode, or 0 if the file is gone.

    They are found through the lock file that a listener keeps open beside each port.
    """
    ports = {lock[1]: 0 for name in _open_files() if (lock := PORT_LOCK.match(name))}
    for port in ports:
        with suppress(OSError):
            ports[port] = Path(port).stat().st_ino
    return ports


class PortWatch:
    """Finds ports that this process listens on but whose files are gone, so that no new sender can reach it.

    Fast DDS sometimes deletes one when a process takes over from a killed one. A file is also gone briefly while Fast
    DDS renews the port, so a port counts as lost only if it is missing in two checks in a row.
    """

    def __init__(self) -> None:
        self._ports: dict[str, int] = {}
        self._missed: set[str] = set()
        self._due = 0.0
        self.lost: set[str] = set()

    def look(self) -> None:
        if time.monotonic() < self._due:
            return
        self._due, ports = time.monotonic() + PORT_CHECK_SECONDS, _own_ports()
        # Reading the memory map takes milliseconds, so it is done only if a port has changed or was missing.
        if ports != self._ports or self._missed:
            mapped = Path("/proc/self/maps").read_bytes()
            missed = {port for port in ports if f"{port} (deleted)".encode() in mapped}
            self.lost, self._missed, self._ports = missed & self._missed, missed, ports

    def give_up(self) -> None:
        """Delete the lock files of the lost ports, before a restart.

        With a lock file left behind, Fast DDS would replace the port while senders still use it, and those senders
        would then delete the new one.
        """
        for lock in {f"{port}_el" for port in self.lost}.intersection(_open_files()):
            Path(lock).unlink(missing_ok=True)
