import pytest
from making import lines

from gridpatrol.errors import UsageError
from gridpatrol.imaging.frame import Frame
from gridpatrol.inspection import Inspection
from gridpatrol.recording.folder import LIVE_BYTES, LiveFolder, RunFolder
from gridpatrol_sim.bay import render_bay


def seen(source):
    return Inspection(Frame(source, "thermal", render_bay().celsius))


def test_a_live_folder_stays_bounded_over_a_restart(tmp_path):
    folder = LiveFolder(tmp_path)
    folder.add(seen("first"))
    folder.close()
    folder = LiveFolder(tmp_path)
    with folder.results.open("r+") as results:
        results.truncate(LIVE_BYTES + 1)
    folder.add(seen("second"))
    assert [line["source"] for line in lines(folder.results.read_text())] == ["second"]
    assert (tmp_path / "results.previous.jsonl").read_text().startswith('{"source": "first"')


def test_two_runs_cannot_share_a_folder(tmp_path):
    first = RunFolder(tmp_path)
    with pytest.raises(UsageError, match="another run"):
        RunFolder(tmp_path)
    first.close()
