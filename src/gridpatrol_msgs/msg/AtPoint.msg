# Which inspection point the cameras show. It holds until the next such message.

std_msgs/Header header  # frames stamped from then on count for the point; zero means from now
string point            # its id in the site file; empty when the robot leaves
string patrol           # the patrol's id in the records, if any
bool dark               # it is known to be night
string visit            # comes back in the results, to tell one attempt from the next
