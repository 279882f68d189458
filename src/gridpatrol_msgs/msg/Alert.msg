# A finding that someone should act on.

std_msgs/Header header            # the camera image's
string source
Finding finding
builtin_interfaces/Time deadline  # zero for a provisional finding, and for one that can wait for planned maintenance
string picture                    # path of the annotated picture on the robot
