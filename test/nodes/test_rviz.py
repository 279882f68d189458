"""What RViz needs of each launch, checked without RViz."""

import re

import pytest
import yaml
from making import ROOT, bay_folder
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from gridpatrol_nodes.transport import qos

VIEW = yaml.safe_load((ROOT / "config/gridpatrol.rviz").read_text())["Visualization Manager"]
TYPES = {"rviz_default_plugins/Image": Image, "rviz_default_plugins/MarkerArray": MarkerArray}


@pytest.mark.parametrize("file", ["robot", "replay", "demo"])
def test_each_display_gets_its_topic_and_every_frame_resolves(launch, probes, tmp_path, file):
    probe = probes()
    (tmp_path / "p.yaml").write_text("camera_driver: {ros__parameters: {loop: true}}")
    arguments = {"source": bay_folder(tmp_path / "bays", [118]), "camera": "centikelvin"} if file != "demo" else {}
    run = launch(file, namespace=probe.namespace, params_file="p.yaml", output="out", keep_running="true", **arguments)
    namespace = probe.namespace
    if file == "demo":
        probe = probes(int(probe.until(lambda: re.search(r"ROS domain (\d+)", run.output))[1]))
    # Like RViz, which starts slowly, this subscribes only after the first frame has passed.
    probe.until(lambda: "ALERT" in run.output)
    heard = {}
    for display in VIEW["Displays"][: None if file == "demo" else -1]:
        kind, wish = TYPES[display["Class"]], display["Topic"]
        topic = f"{namespace}/{wish['Value']}"
        profile = QoSProfile(
            depth=wish["Depth"],
            reliability=ReliabilityPolicy[wish["Reliability Policy"].upper().replace(" ", "_")],
            durability=DurabilityPolicy[wish["Durability Policy"].upper().replace(" ", "_")],
        )
        heard[wish["Value"]] = probe.listen(kind, topic, profile)
        (offer,) = probe.until(lambda topic=topic: probe.node.get_publishers_info_by_topic(topic))
        assert offer.topic_type.endswith(f"/{kind.__name__}")
        assert offer.qos_profile.reliability == ReliabilityPolicy.RELIABLE
    trees = probe.listen(TFMessage, f"{namespace}/tf_static", qos.LATCHED)
    probe.until(lambda: trees and heard["thermal/annotated"] and heard["thermal/markers"])
    parents = {link.child_frame_id: link.header.frame_id for link in trees[-1].transforms}

    def root(frame):
        return root(parents[frame]) if frame in parents else frame

    markers = heard["thermal/markers"][0].markers
    if file == "demo":
        moving = probe.listen(TFMessage, f"{namespace}/tf")
        parents |= {link.child_frame_id: link.header.frame_id for link in probe.until(lambda: moving)[0].transforms}
        probe.until(lambda: any(m.text == "bay-2: critical" for each in heard["patrol_markers"] for m in each.markers))
        markers += heard["patrol_markers"][-1].markers
    assert {root(marker.header.frame_id) for marker in markers} == {root(VIEW["Global Options"]["Fixed Frame"])}
    assert any("critical" in marker.text for marker in markers)
