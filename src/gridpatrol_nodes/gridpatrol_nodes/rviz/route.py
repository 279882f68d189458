"""The route, and each point's last grade, for RViz."""

from collections.abc import Mapping, Sequence

from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from gridpatrol.reporting.overlay import GRADE_COLOURS, PART_COLOUR
from gridpatrol.site.model import Site
from gridpatrol_nodes.navigation.nav2 import pose_message

COLOURS = {str(grade): colour for grade, colour in GRADE_COLOURS.items()}
COLOURS |= {"normal": PART_COLOUR, "not visited": GRADE_COLOURS["normal"]}


def route_markers(site: Site, route: Sequence[str], grades: Mapping[str, str], frame: str) -> MarkerArray:
    header = Header(frame_id=frame)
    poses = {point.id: pose_message(point.pose, frame).pose for point in site.points if point.pose}
    drawn = [Marker(header=header, action=Marker.DELETEALL)]
    if len(stops := [poses[name].position for name in route if name in poses]) > 1:
        line = Marker(header=header, ns="route", type=Marker.LINE_STRIP, points=stops, color=ColorRGBA(b=1.0, a=0.6))
        line.scale.x = 0.08
        drawn.append(line)
    for number, (name, pose) in enumerate(poses.items()):
        grade = grades.get(name, "not visited")
        blue, green, red = COLOURS[grade]
        colour = ColorRGBA(r=red / 255, g=green / 255, b=blue / 255, a=1.0)
        arrow = Marker(header=header, ns="points", id=number, type=Marker.ARROW, pose=pose, color=colour)
        arrow.scale.x, arrow.scale.y, arrow.scale.z = 0.8, 0.2, 0.2
        text = f"{name}: {grade}".encode("ascii", "replace").decode()
        label = Marker(header=header, ns="grades", id=number, type=Marker.TEXT_VIEW_FACING, text=text, color=colour)
        label.pose.position.x, label.pose.position.y, label.pose.position.z = pose.position.x, pose.position.y, 0.8
        label.scale.z = 0.4
        drawn += [arrow, label]
    return MarkerArray(markers=drawn)
