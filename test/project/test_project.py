import os
import shutil
import subprocess
import sys

import bootstrap
import pytest
from making import ROOT


def test_imports_run_one_way():
    done = subprocess.run(["lint-imports", "--no-cache"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_models_are_small_and_each_has_a_card():
    assert sum(path.stat().st_size for path in (ROOT / "models").iterdir()) < 40e6
    assert all(path.with_suffix(".md").is_file() for path in (ROOT / "models").iterdir())


def test_run_keeps_the_callers_folder_output_and_status(tmp_path):
    done = subprocess.run([ROOT / "run", "sh", "-c", "pwd; exit 3"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.returncode) == (f"{tmp_path}\n", 3)


def test_a_step_is_repeated_only_when_it_was_cut_off_or_its_inputs_changed(tmp_path):
    environment, runs = bootstrap.Environment(tmp_path), []

    def interrupted():
        raise KeyboardInterrupt

    for inputs in ("a", "a", "b"):
        environment.step("work", [inputs], lambda inputs=inputs: runs.append(inputs))
    with pytest.raises(KeyboardInterrupt):
        environment.step("work", ["c"], interrupted)
    environment.step("work", ["b"], lambda: runs.append("again"))
    assert runs == ["a", "b", "again"]


def test_an_unserved_platform_is_pointed_to_ross_own_install(tmp_path):
    words = "setarch", "linux32", sys.executable, ROOT / "environment/bootstrap.py", tmp_path / "private", "runtime"
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 1
    assert bootstrap.ROS_INSTALL in done.stderr


def test_the_right_python_is_found_whatever_python3_is(tmp_path):
    (tmp_path / "python3").write_text("#!/bin/sh\nexit 127\n")
    (tmp_path / "python3").chmod(0o755)
    (tmp_path / ".python-version").write_text("2.7\n")
    version = (ROOT / ".python-version").read_text().strip()
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    found = subprocess.check_output([ROOT / "environment/find-python", version], cwd=tmp_path, env=environment)
    assert subprocess.check_output([found.strip(), "--version"], text=True).startswith(f"Python {version}.")


def test_a_plain_colcon_build_installs_all_configuration(tmp_path):
    shutil.copytree(ROOT / "src/gridpatrol", tmp_path / "source")
    build = sys.executable, "setup.py", "--quiet", "build", "--build-lib", tmp_path / "built"
    subprocess.run(build, cwd=tmp_path / "source", check=True, capture_output=True)
    for folder in ("config", "models"):
        built = tmp_path / "built/gridpatrol/data" / folder
        assert {path.relative_to(built) for path in built.rglob("*")} == {
            path.relative_to(ROOT / folder) for path in (ROOT / folder).rglob("*")
        }
