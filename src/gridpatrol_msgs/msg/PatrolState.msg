# What the scheduler is doing.

std_msgs/Header header
string state     # idle, patrolling, returning, docked, paused or needs_help
string reason    # why it is not patrolling
string patrol    # the patrol in hand, which may be waiting for a charge
string point     # its next point
float64 battery  # percent; NaN where unknown
Slot[] next      # the slots in progress and to come
