import array

import cv2
import pytest
from making import bag_image, counts, lines, write_bag
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from gridpatrol_msgs.msg import Alert, Inspection
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.convert import image_message
from gridpatrol_sim.bay import render_bay
from gridpatrol_sim.yard import oil_photo

LEVELS = {1: ["tank", "ground"], 2: ["tank", "tank"], 3: ["tank"], None: []}
HOT = counts(render_bay().celsius)


def test_a_bag_with_both_cameras_gives_thermal_alerts_and_each_oil_level(launch, command, tmp_path):
    messages = []
    for surfaces in LEVELS.values():
        messages += [("/ir", bag_image(HOT, "mono16")), ("/rgb", bag_image(oil_photo(surfaces)[0][..., ::-1], "rgb8"))]
    bag = write_bag(tmp_path / "bag", messages)
    run = launch("replay", source=bag, camera="centikelvin", thermal_topic="/ir", visible_topic="/rgb", output="out")
    assert run.finish() == 0
    text = (tmp_path / "out/results.jsonl").read_text()
    options = "--camera", "centikelvin", "--thermal-topic", "/ir", "--visible-topic", "/rgb", "--json"
    assert text == command("inspect", bag, *options)[1]
    photos = lines(text)[1::2]
    assert [result["oil_level"] for result in photos] == list(LEVELS)
    found = [{(f["grade"], f["deadline_hours"], f["provisional"]) for f in result["findings"]} for result in photos]
    assert found == [{("critical", 1, True)}, {("serious", 6, True)}, {("general", 12, True)}, set()]
    assert run.output.count("ALERT critical: connector") == 1
    assert all(f"ALERT critical (provisional): oil on {surface}" in run.output for surface in LEVELS[1])


def test_both_cameras_live_with_a_compressed_4k_photo(launch, probe):
    launch("robot", namespace=probe.namespace, camera="centikelvin", visible_topic="rgb/compressed")
    thermal = probe.node.create_publisher(Image, "thermal/image_raw", 1)
    colour = probe.node.create_publisher(CompressedImage, "rgb/compressed", 1)
    photo, (stain,) = oil_photo(["tank"])
    data = array.array("B", cv2.imencode(".jpg", cv2.resize(photo, None, fx=6, fy=6))[1].tobytes())
    alerts = probe.listen(Alert, "alerts", qos.ALERTS)

    def send():
        thermal.publish(image_message(HOT, Header(frame_id="ir")))
        colour.publish(CompressedImage(header=Header(frame_id="rgb"), format="jpeg", data=data))

    probe.until(lambda: {alert.finding.kind for alert in alerts} == {"thermal", "oil"}, send)
    oil = next(alert for alert in alerts if alert.finding.kind == "oil")
    assert (oil.header.frame_id, oil.finding.provisional, oil.deadline.sec) == ("rgb", True, 0)
    assert list(oil.finding.box / 6) == pytest.approx(stain, abs=25)


def test_a_dark_photo_is_unmeasured(launch, probe):
    launch("robot", namespace=probe.namespace, camera="visible")
    camera = probe.node.create_publisher(Image, "visible/image_raw", 1)
    results = probe.listen(Inspection, "diagnosed")
    probe.until(lambda: results, lambda: camera.publish(image_message(oil_photo([])[0] // 12, Header())))
    assert (results[0].status, results[0].reason) == ("unmeasured", "the photo is too dark to judge")
