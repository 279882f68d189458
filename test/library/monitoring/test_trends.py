from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import pytest
from making import BAY, finding, seen
from sqlalchemy import select

from gridpatrol.findings import Measurement
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.frame import Frame
from gridpatrol.imaging.sources import Recording
from gridpatrol.monitoring.screening import is_blurred
from gridpatrol.monitoring.trends import steady_rise
from gridpatrol.recording.recorder import Recorder
from gridpatrol.storage import schema

NOW = datetime(2030, 5, 1, 8, tzinfo=UTC)


def measured(value, air=20.0, **more):
    part = {"kind": "thermal", "asset": "CT-101", "phase": "B", "part": "clamp", "box": (0, 0, 9, 9)}
    return Measurement(
        **part, quantity="temperature", unit="°C", value=value, air=air, limit=80, grade="normal", **more
    )


@pytest.mark.parametrize(("own", "weather", "warned"), [(0.8, 0, True), (0, 0.8, False), (0, 0, False)])
def test_a_steady_rise_warns_before_the_limit_and_warm_weather_does_not(records, own, weather, warned):
    recorder, rng = Recorder(records), np.random.default_rng(0)
    for day in range(25):
        air = 15 + weather * day + rng.normal(0, 3)
        reading = measured(air + 12 + own * day + rng.normal(0, 1), air)
        recorder.add(seen(pixels=BAY + day, measurements=[reading]), NOW + timedelta(days=day))
    found = [(row["kind"], row["asset"], row["provisional"]) for row in records.rows(select(schema.alerts))]
    assert found == [("trend", "CT-101", True)] * warned


def test_noise_alone_seldom_looks_like_a_trend():
    rng = np.random.default_rng(0)
    series = [rng.normal(0, 3, 45) for _ in range(200)]
    warned = [any(steady_rise(range(end), values[:end], 30) for end in range(1, 46)) for values in series]
    assert sum(warned) <= 4


def test_poor_frames_stay_out_of_trends_but_their_findings_are_raised(records):
    recorder, blurred = Recorder(records), cv2.GaussianBlur(BAY, (0, 0), 4)
    frames = [(BAY, False), (BAY, False), (blurred, False), (BAY + 1, True)]
    for number, (pixels, clipped) in enumerate(frames):
        inspection = seen(finding(asset=f"A{number}"), pixels=pixels, measurements=[measured(50, clipped=clipped)])
        assert len(recorder.add(inspection, NOW + timedelta(hours=number)).events) == 1
    kept = records.rows(select(schema.readings).order_by(schema.readings.c.at))
    assert [row["screened"] for row in kept] == [None, "frozen", "blurred", "clipped"]


def test_blur_is_told_from_real_sharp_frames(data):
    frames = list(Recording([data / "substation/val/thermal"], Camera("centikelvin")))
    assert sum(map(is_blurred, frames)) <= 0.05 * len(frames)
    blurred = (Frame("", "thermal", cv2.GaussianBlur(frame.pixels, (0, 0), 3)) for frame in frames)
    assert sum(map(is_blurred, blurred)) >= 0.8 * len(frames)
