# Something that has happened to an alert, with the alert as it now stands.

std_msgs/Header header            # the camera image's, where a frame caused this
string id                         # of the alert
string event_id                   # of this message, which may arrive more than once
string event                      # raised, identified, escalated, overdue, confirmed, acknowledged, resolved or dismissed
string by
string note

string state                      # open, acknowledged, resolved or dismissed
string source
string point
Finding finding                   # the worst so far
builtin_interfaces/Time deadline  # zero for a provisional finding, and for one that can wait for planned maintenance
string picture                    # path of the annotated picture on the robot
string[] cases                    # the nearest past cases
