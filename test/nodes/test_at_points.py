import subprocess

from geometry_msgs.msg import PoseWithCovarianceStamped
from making import BAY, bay_folder, bay_site, counts
from rclpy.duration import Duration
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Header

from gridpatrol.inspectors.registry import site_model
from gridpatrol.site.loading import load_site
from gridpatrol_msgs.msg import AtPoint, Inspection
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.convert import image_message


def test_only_frames_taken_at_the_point_are_credited_to_it(launch, probe, tmp_path):
    launch("robot", namespace=probe.namespace, camera="centikelvin", site=bay_site(tmp_path))
    camera = probe.node.create_publisher(Image, "thermal/image_raw", 1)
    announcer, results = (
        probe.node.create_publisher(AtPoint, "at_point", qos.LATCHED),
        probe.listen(Inspection, "diagnosed"),
    )

    def result_of(stamp):
        image = image_message(counts(BAY), Header(stamp=stamp.to_msg()))
        probe.until(lambda: results and results[-1].header.stamp == stamp.to_msg(), lambda: camera.publish(image))
        return results[-1].at.visit, results[-1].findings[0].asset

    # The scheduler says at its start that no point is in view.
    announced = probe.listen(AtPoint, "at_point", qos.LATCHED)
    probe.until(lambda: announced)
    assert result_of(probe.node.get_clock().now()) == ("", "")
    arrived, moment = probe.node.get_clock().now(), Duration(seconds=0.01)
    announcer.publish(AtPoint(header=Header(stamp=arrived.to_msg()), point="bay", visit="1"))
    probe.until(lambda: result_of(probe.node.get_clock().now()) == ("1", "CT-102"))
    assert len(results[-1].measurements) == 6
    assert result_of(arrived - moment) == ("", "")
    assert result_of(arrived + Duration(seconds=3600)) == ("", "")
    site = tmp_path / "site.yaml"
    site.write_text(site.read_text().replace("CT-102", "renamed"))
    probe.until(lambda: result_of(probe.node.get_clock().now()) == ("1", "renamed"))
    left = probe.node.get_clock().now()
    announcer.publish(AtPoint(header=Header(stamp=left.to_msg())))
    probe.until(lambda: result_of(probe.node.get_clock().now()) == ("", ""))
    assert result_of(arrived + moment) == ("1", "renamed")


def test_a_replay_at_a_point_gives_what_inspect_gives(launch, command, tmp_path):
    site, frames = bay_site(tmp_path), bay_folder(tmp_path / "bays")
    (frames / "broken.png").write_bytes(b"x")
    assert launch("replay", source=frames, camera="centikelvin", site=site, point="bay", output="out").finish() == 0
    expected = command("inspect", frames, "--camera", "centikelvin", "--site", site, "--point", "bay", "--json")[1]
    assert (tmp_path / "out/results.jsonl").read_text() == expected


def test_teaching_from_the_running_robot(probe, tmp_path):
    camera, joints = (
        probe.node.create_publisher(Image, "ir", 1),
        probe.node.create_publisher(JointState, "joint_states", 1),
    )
    pose = PoseWithCovarianceStamped()
    pose.pose.pose.position.x, pose.pose.pose.orientation.z, pose.pose.pose.orientation.w = 4.5, 0.5**0.5, 0.5**0.5
    probe.node.create_publisher(PoseWithCovarianceStamped, "amcl_pose", qos.LATCHED).publish(pose)

    def send():
        camera.publish(image_message(counts(BAY), Header()))
        joints.publish(JointState(name=["wheel", "tilt", "pan"], position=[9.0, 0.25, -0.5]))

    words = "--live", "ir", "--namespace", probe.namespace, "--camera", "centikelvin", "--point", "bay"
    with subprocess.Popen(["gridpatrol", "teach", "--site", tmp_path / "site.yaml", *words]) as teaching:
        probe.until(lambda: teaching.poll() is not None, send)
    (point,) = load_site(tmp_path / "site.yaml", site_model()).site.points
    assert (point.pose.x, point.pose.yaw, point.pan, point.tilt, bool(point.parts)) == (4.5, 1.571, -0.5, 0.25, True)
