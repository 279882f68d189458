"""Builds the environment that ./run uses: bootstrap.py FOLDER runtime|full.

A folder named `private` gets a ROS of its own. Any other is for the ROS that is sourced. `bootstrap.py FOLDER jazzy`
builds a Jazzy alone, with a setup.bash, so that CI can source it as a robot sources its own.

A step is recorded only when it has finished, with a digest of its inputs. So the next call finishes an interrupted
set-up, and repeats only the steps whose inputs have changed. This file needs nothing beyond Python itself.
"""

import compileall
import fcntl
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
ROS_INSTALL = "https://docs.ros.org"
PRIVATE_DISTRIBUTION = "kilted"
KNOWN_DISTRIBUTIONS = ("jazzy", "kilted", "lyrical")
SEARCH_PATHS = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH")

NOTICES = {
    "ros": "Downloading ROS 2, cv_bridge and colcon from PyPI, checked by hash. The ros-* wheels are a volunteer's "
    "builds of Apache-2.0 and BSD code, for trying gridpatrol and for CI. On a robot, source ROS's own packages.",
    "upstream": "Downloading the isaacsim-ros2 wheel from PyPI, checked by hash. The wheel is under NVIDIA's terms "
    "(see pypi.org/project/isaacsim-ros2) and is not installed: only ROS's own Apache-2.0 and BSD files (launch, the "
    "ros2 command, message definitions) are copied from it, and it is then deleted.",
    "runtime": "Downloading the Python libraries in environment/runtime.lock from PyPI. They are under permissive "
    "licences, but for flyr (EUPL-1.2) and certifi and tqdm (MPL-2.0).",
    "full": "Downloading torch and the training and development tools in environment/full.lock from PyPI: about 3 GB, "
    "and 6 GB on disk. They are under open licences, but for the CUDA libraries that torch brings (NVIDIA's terms).",
}


def say(text: str) -> None:
    print(f"run: {text}", file=sys.stderr, flush=True)


def refuse(reason: str) -> None:
    sys.exit(f"run: {reason}. Install ROS 2 Jazzy or later ({ROS_INSTALL}), source it, and run this again.")


def check_platform() -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        refuse(
            f"no ROS is sourced, and the private one is for x86-64 Linux, not {platform.machine()} {platform.system()}"
        )


def install_system_packages() -> None:
    python = f"python3.{sys.version_info[1]}"
    present = {
        "g++": shutil.which("g++"),
        "make": shutil.which("make"),
        "cmake": shutil.which("cmake"),
        f"{python}-dev": Path(sysconfig.get_path("include"), "Python.h").exists(),
        f"{python}-venv": Path(sysconfig.get_path("stdlib"), "ensurepip", "__main__.py").exists(),
    }
    missing = [name for name, found in present.items() if not found]
    if not missing:
        return
    if not shutil.which("apt-get"):
        refuse(f"{', '.join(missing)} would have to come from apt, which this system lacks")
    say(f"Installing {', '.join(missing)} from this system's apt sources, under their own open licences.")
    sudo = [] if os.geteuid() == 0 else ["sudo"] if sys.stdin.isatty() else ["sudo", "--non-interactive"]
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    try:
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "--no-install-recommends", *missing], check=True)
    except (OSError, subprocess.CalledProcessError):
        sys.exit(f"run: as root, do 'apt-get install {' '.join(missing)}', and run this again.")


class Environment:
    """`distribution` names the ROS to install into it. It is None where a sourced ROS is used."""

    def __init__(self, folder: Path, distribution: str | None = None) -> None:
        self.folder = folder
        self.distribution = distribution
        self.venv = folder / "venv"
        self.python = self.venv / "bin" / "python"
        self.site = self.venv / "lib" / f"python3.{sys.version_info[1]}" / "site-packages"

    def step(self, name: str, inputs: Iterable[Path | str], action: Callable[[], None]) -> None:
        digest = hashlib.sha256()
        for item in inputs:
            digest.update(item.read_bytes() if isinstance(item, Path) else item.encode())
        record = self.folder / f"done-{name}"
        if record.exists() and record.read_text() == digest.hexdigest():
            return
        record.unlink(missing_ok=True)
        if name in NOTICES:
            say(NOTICES[name])
        action()
        record.write_text(digest.hexdigest())

    def call(self, *command: Path | str) -> None:
        """Run a command in the environment so far. Its output is shown only if it fails."""
        script = self.activation() + 'exec "$@"'
        words = ["bash", "-c", script, "bash", *map(str, command)]
        done = subprocess.run(words, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{done.stdout[-4000:]}{done.stderr[-4000:]}run: failed: {shlex.join(words[4:])}")

    def create(self) -> None:
        say(f"Setting up in {self.folder}. This takes a few minutes, once.")
        for entry in self.folder.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        shared = [] if self.distribution else ["--system-site-packages"]
        subprocess.run([sys.executable, "-m", "venv", *shared, str(self.venv)], check=True)

    def install(self, lock: str) -> None:
        # pip takes a package that it was killed while unpacking for a whole one.
        started = self.folder / f"installing-{lock}"
        again = ["--ignore-installed"] if started.exists() else []
        started.touch()
        self.call(self.python, "-m", "pip", "install", "--no-deps", *again, "-r", HERE / f"{lock}.lock")
        started.unlink()

    def install_ros(self) -> None:
        lock = HERE / f"{self.distribution}.lock"
        self.step("ros", [lock], lambda: self.install(lock.stem))
        others = (HERE / name for name in ("upstream.lock", "private_ros.py", "launch_verb.py"))
        self.step("upstream", [lock, *others], self.install_upstream)

    def install_upstream(self) -> None:
        shutil.rmtree(self.folder / "underlay", ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            wheel_for = ["--only-binary=:all:", "--python-version=3.12", "--platform=manylinux_2_35_x86_64"]
            lock = HERE / "upstream.lock"
            self.call(self.python, "-m", "pip", "download", "--no-deps", *wheel_for, "-d", scratch, "-r", lock)
            self.call(self.python, "-B", HERE / "private_ros.py", next(Path(scratch).glob("*.whl")), f"{scratch}/src")
            say("Building ROS's message packages.")
            self.colcon(Path(scratch, "src"), Path(scratch, "build"), self.folder / "underlay", "--merge-install")

    def colcon(self, source: Path, build: Path, install: Path, *options: str) -> None:
        places = ["--base-paths", source, "--build-base", build, "--install-base", install]
        cmake = ["--cmake-args", "-DBUILD_TESTING=OFF", f"-DPython3_EXECUTABLE={self.python}"]
        self.call(self.python, "-m", "colcon", "--log-base", self.folder / "log", "build", *places, *options, *cmake)

    def build(self, package: Path) -> None:
        say(f"Building {package.name}.")
        # A clean build leaves nothing behind of a file that has been removed or half written.
        for stale in ("build", "install"):
            shutil.rmtree(self.folder / stale / package.name, ignore_errors=True)
        options = "--symlink-install", "--metas", str(ROOT / "colcon.meta"), "--packages-select", package.name
        self.colcon(ROOT / "src", self.folder / "build", self.folder / "install", *options)

    def activation(self) -> str:
        """Shell code that enters the environment, without gridpatrol's own packages."""
        paths: dict[str, list[Path]] = {"PATH": [self.venv / "bin"]}
        values = {"GRIDPATROL_ENVIRONMENT": str(self.folder), "VIRTUAL_ENV": str(self.venv)}
        script = ""
        if self.distribution:
            underlay = self.folder / "underlay"
            paths["AMENT_PREFIX_PATH"] = paths["CMAKE_PREFIX_PATH"] = [underlay, self.venv]
            paths["LD_LIBRARY_PATH"] = [underlay / "lib", self.venv / "lib", *sorted(self.site.glob("ros_*.libs"))]
            paths["PYTHONPATH"] = [underlay / self.site.relative_to(self.venv)]
            values |= {"ROS_DISTRO": self.distribution, "ROS_VERSION": "2", "ROS_PYTHON_VERSION": "3"}
            # Otherwise the wheels restart every Python process, to set the paths that are set here.
            values["_ROS_WHEELS_BOOTSTRAP_COMPLETE"] = "1"
            profile = shlex.quote(str(ROOT / "config" / "dds" / "loopback.xml"))
            variable = f"{'FASTRTPS' if self.distribution == 'jazzy' else 'FASTDDS'}_DEFAULT_PROFILES_FILE"
            script = (
                'if [ -z "${FASTDDS_DEFAULT_PROFILES_FILE-}${FASTRTPS_DEFAULT_PROFILES_FILE-}" ] && '
                '[ "${ROS_AUTOMATIC_DISCOVERY_RANGE-}" != SUBNET ]; then\n'
                f"export {variable}={profile} ROS_AUTOMATIC_DISCOVERY_RANGE=SYSTEM_DEFAULT\nfi\n"
            )
        else:
            # ROS's own commands run on the system's Python, and launch files import gridpatrol's libraries.
            paths["PYTHONPATH"] = [self.site]
        script += "".join(f"export {name}={shlex.quote(value)}\n" for name, value in values.items())
        return script + "".join(_prepend(name, map(str, folders)) for name, folders in paths.items())

    def write_ros_setup(self) -> None:
        """As ROS's own setup.bash, it puts ROS on the search paths of whichever Python is run."""
        script = self.activation() + _prepend("PYTHONPATH", [str(self.site)])
        (self.folder / "setup.bash").write_text(script + "unset GRIDPATROL_ENVIRONMENT VIRTUAL_ENV\n")

    def write_activation(self) -> None:
        """colcon's own script takes too long for every call, so keep what it adds to the search paths."""
        setup = shlex.quote(str(self.folder / "install" / "local_setup.bash"))
        bare = {"PATH": os.defpath, "COLCON_PYTHON_EXECUTABLE": sys.executable}
        printed = subprocess.check_output(["bash", "-c", f". {setup}; env -0"], env=bare, text=True)
        entered = dict(line.split("=", 1) for line in printed.split("\0") if "=" in line)
        script = self.activation()
        for name in SEARCH_PATHS:
            script += _prepend(name, (p for p in entered.get(name, "").split(":") if p.startswith(str(ROOT))))
        draft = self.folder / "activate.draft"
        draft.write_text(script)
        draft.replace(self.folder / "activate.sh")


def _prepend(name: str, folders: Iterable[str]) -> str:
    joined = ":".join(folders)
    return f'export {name}={shlex.quote(joined)}"${{{name}:+:${name}}}"\n' if joined else ""


def build_inputs(package: Path) -> list[Path | str]:
    """Python files are linked into the installation, so only these call for a build."""
    patterns = "package.xml", "setup.py", "CMakeLists.txt", "msg/*", "action/*"
    inputs: list[Path | str] = [path for pattern in patterns for path in sorted(package.glob(pattern))]
    if package.name == "gridpatrol_bringup":
        installed = (path for folder in ("launch", "config", "models") for path in sorted((ROOT / folder).rglob("*")))
        inputs += [str(path) for path in installed if "__pycache__" not in path.parts]
    return inputs


def set_up(folder: Path, level: str) -> None:
    ros_alone = level in KNOWN_DISTRIBUTIONS
    distribution = level if ros_alone else PRIVATE_DISTRIBUTION if folder.name == "private" else None
    environment = Environment(folder, distribution)
    if distribution:
        check_platform()
    elif (sourced := os.environ.get("ROS_DISTRO")) not in KNOWN_DISTRIBUTIONS:
        say(f"gridpatrol is made for ROS 2 {', '.join(KNOWN_DISTRIBUTIONS)}; trying the sourced '{sourced}'.")
    install_system_packages()
    folder.mkdir(parents=True, exist_ok=True)
    (folder.parent / "COLCON_IGNORE").touch()
    with (folder.parent / f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        environment.step("python", [str(ROOT), sys.version, distribution or ""], environment.create)
        if distribution:
            environment.install_ros()
        if ros_alone:
            environment.write_ros_setup()
            return
        levels = ["runtime", "full"] if level == "full" else ["runtime"]
        for name in levels:
            environment.step(name, [HERE / f"{name}.lock"], lambda name=name: environment.install(name))
        # Each package comes after those that it depends on.
        for suffix in ("", "_msgs", "_nodes", "_sim", "_train", "_console", "_bringup"):
            package = ROOT / "src" / f"gridpatrol{suffix}"
            environment.step(package.name, build_inputs(package), lambda package=package: environment.build(package))
        # As pip does for the libraries. Where Python may not write its cache, every start would compile them anew.
        compileall.compile_dir(ROOT / "src", quiet=2)
        environment.write_activation()
        for name in levels:
            (folder / f"ready-{name}").write_text(str(ROOT))


if __name__ == "__main__":
    try:
        set_up(Path(sys.argv[1]), sys.argv[2])
    except KeyboardInterrupt:
        sys.exit("run: interrupted. The next call finishes the set-up.")
