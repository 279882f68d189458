# What a frame that was credited to an inspection point came to.

std_msgs/Header header  # the camera image's
AtPoint at
string kind             # thermal or visible
string status           # ok, unmeasured or unreadable
string reason           # why the status is not ok
string grade            # the worst in the frame
