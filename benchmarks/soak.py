"""Real `val` frames at 30 a second through the live chain, beside a colour camera, while nodes are killed at random.

The last third passes without a kill, which would hide a leak.
"""

import json
import os
import random
import shutil
import tempfile
from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path

from live import RATE, Robot

from gridpatrol.storage.database import Records
from gridpatrol.storage.schema import alerts
from gridpatrol_nodes.transport.frame_counter import COUNTS_FILE
from gridpatrol_nodes.transport.isolation import isolate

PARAMETERS = "visible_camera_driver: {ros__parameters: {rate: 0.5, loop: true}}"


def unaccounted(robot: Robot, output: Path) -> tuple[int, dict[str, int]]:
    """A dropped frame is counted when a later one arrives."""
    robot.wait(2)
    robot.send(1)
    robot.wait(3)
    count = json.loads((output / COUNTS_FILE).read_text())["thermal"]
    return robot.sent - count["processed"] - count["dropped"], count


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=30)
    minutes, chance, kills = parser.parse_args().minutes, random.Random(0), 0
    val = Path(os.environ["GRIDPATROL_DATA"], "substation/val")
    isolate(os.environ)
    with tempfile.TemporaryDirectory() as scratch:
        output, parameters = Path(scratch, "out"), Path(scratch, "parameters.yaml")
        parameters.write_text(PARAMETERS)
        arguments = "use_respawn:=true", f"visible_source:={val}/visible", f"params_file:={parameters}"
        with closing(Robot(val / "thermal", output, *arguments)) as robot:
            robot.warm_up()
            early, _ = unaccounted(robot, output)
            for minute in range(1, minutes + 1):
                for _ in range(2):
                    robot.send(before := chance.randrange(20 * RATE))
                    if minute <= minutes * 2 / 3:
                        chance.choice(robot.nodes).kill()
                        kills += 1
                    robot.send(30 * RATE - before)
                with closing(Records.open(output)) as records:
                    raised = len(records.rows(alerts.select()))
                shared = shutil.disk_usage("/dev/shm").used / 1e6
                print(
                    f"minute {minute}: {kills} kills; {len(robot.nodes)} nodes with {robot.megabytes():.0f} MB, and "
                    f"{shared:.0f} MB in /dev/shm; {len(robot.delays)} frames graded; {raised} alerts",
                    flush=True,
                )
                robot.delays.clear()
            missing, count = unaccounted(robot, output)
            print(
                f"{robot.sent - early} frames since the chain came up: {count['processed']} processed, "
                f"{count['dropped']} counted as dropped, {missing - early} unaccounted for"
            )


if __name__ == "__main__":
    main()
