"""Make an inspection point of a frame, or of the running robot's camera and pose; or draw a point's preview anew."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path

from gridpatrol.chain import Diagnoser, segmented
from gridpatrol.cli.options import add_settings, read_settings
from gridpatrol.cli.table import new_table, terminal
from gridpatrol.detection.detector import Detection, Detector, DetectorSettings
from gridpatrol.errors import UsageError
from gridpatrol.imaging.cameras import Camera, CameraSettings
from gridpatrol.imaging.frame import Frame
from gridpatrol.imaging.sources import Recording, TopicSettings
from gridpatrol.inspectors.settings import DiagnosisSettings, RobotContext
from gridpatrol.reporting.overlay import jpeg, preview
from gridpatrol.teaching.points import TeachingView, teach


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", metavar="FRAME", help="an image or table, or the first frame of a recording")
    parser.add_argument("--site", required=True, type=Path, metavar="FILE", help="the site file; it is made if need be")
    parser.add_argument("--point", required=True, metavar="ID", help="the point to make, or to teach again")
    parser.add_argument("--live", metavar="TOPIC", help="take the frame from this image topic, and the pose too")
    parser.add_argument("--namespace", default="", help="of the robot's amcl_pose and joint_states")
    parser.add_argument("--joints", nargs=2, default=["pan", "tilt"], metavar=("PAN", "TILT"), help="their names")
    parser.add_argument("--pose", nargs=3, type=float, metavar=("X", "Y", "YAW"), help="in metres and radians")
    parser.add_argument("--pan", type=float, help="in radians")
    parser.add_argument("--tilt", type=float, help="in radians")
    parser.add_argument("--add", action="store_true", help="propose parts beside those that the point has")
    parser.add_argument("--force", action="store_true", help="keep the boxes unmoved, even if the view is another")
    parser.add_argument("--rules", default="dlt664", help="the rule set to check the parts' types against")
    add_settings(parser, "camera", CameraSettings)
    add_settings(parser, "bags", TopicSettings)
    add_settings(parser, "detector", DetectorSettings)


def run(args: Namespace) -> int:
    if args.path and args.live:
        raise UsageError("give either a frame or --live TOPIC")
    camera = Camera(read_settings(args, CameraSettings))
    given = {name: value for name in ("pose", "pan", "tilt") if (value := getattr(args, name)) is not None}
    if args.path or args.live:
        view = replace(_view(args, camera), **given)
        if args.live and view.pose is None:
            raise UsageError(f"no pose has come on {args.namespace}/amcl_pose: start the localiser, or give --pose")
        teach(args.site, args.point, view, lambda frame: _parts(frame, args), args.add, args.force)
    elif given:
        raise UsageError("a pose goes with a frame; to change it alone, edit the site file")
    _show(args, camera)
    return 0


def _view(args: Namespace, camera: Camera) -> TeachingView:
    if args.path:
        return TeachingView(next(iter(Recording([args.path], camera, read_settings(args, TopicSettings)))))
    for source in entry_points(group="gridpatrol.live"):
        view: TeachingView = source.load()(args.live, camera, args.namespace, args.joints)
        return view
    raise UsageError("--live needs ROS, and the package gridpatrol_nodes")


def _parts(frame: Frame, args: Namespace) -> list[Detection]:
    """The oil model finds stains, which are no parts."""
    if frame.kind == "visible" and not args.model:
        return []
    return Detector(read_settings(args, DetectorSettings), frame.kind)(frame)


def _show(args: Namespace, camera: Camera) -> None:
    diagnoser = Diagnoser(DiagnosisSettings(site=str(args.site), rules=args.rules), camera)
    assert diagnoser.points
    point = diagnoser.points.site.point(args.point)
    if (taught := diagnoser.points.taught(point.id, point.kind or camera.kind)) is None:
        raise UsageError(f"'{point.id}' has no reference for this camera yet: give a frame")
    reference = diagnoser.points.file.reference(point)
    picture = reference.with_name(f"{reference.stem}.preview.jpg")
    picture.write_bytes(jpeg(preview(taught.frame, point.parts)))
    table, console = new_table("", "asset", "phase", "type", "group"), terminal()
    for number, part in enumerate(point.parts, 1):
        table.add_row(str(number), part.asset, part.phase, part.type, part.group)
    console.print(table if point.parts else "The point has no parts, so its whole view is watched.")
    findings = diagnoser(segmented(taught.frame), point.id, RobotContext(teaching=True)).to_announce
    for finding in findings:
        console.print(f"Already {finding.grade}: {finding.title}: {finding.reason}")
    if any(finding.provisional for finding in findings):
        console.print("Make sure that these are sound: later visits take a slight difference from teaching as normal.")
    console.print(f"Check {picture}, and correct the assets, phases and boxes in {args.site}.", soft_wrap=True)
