import os
import shutil
import subprocess
import sys
import zipfile

from making import ROOT, bay_folder, lines

WITHOUT_ROS_OR_TORCH = """
import sys
sys.modules.update(dict.fromkeys(["rclpy", "cv_bridge", "torch", "fastapi"]))
import gridpatrol.cli.main as cli
assert cli.__file__.startswith(sys.path[1]), cli.__file__
sys.exit(cli.main())
"""


def test_the_wheel_holds_all_that_the_commands_need(tmp_path):
    for name in ("src", "config", "models"):
        shutil.copytree(ROOT / name, tmp_path / "source" / name, symlinks=True)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "source")
    build = "import setuptools.build_meta as backend; backend.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path / "source", check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    assert (tmp_path / "installed/gridpatrol_console/static/teaching.js").is_file()

    def run(*words):
        plain = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
        return subprocess.run(
            [sys.executable, "-c", WITHOUT_ROS_OR_TORCH, *words],
            cwd=tmp_path,
            env=plain,
            capture_output=True,
            text=True,
        )

    inspected = run(
        "inspect", bay_folder(tmp_path / "bays", [118]), "--camera", "centikelvin", "--output", "out", "--json"
    )
    assert lines(inspected.stdout)[0]["findings"][0]["grade"] == "critical"
    assert run("report", "out", "--output", "report.html").returncode == 0
    assert "the extra [console]" in run("serve", "out").stderr
