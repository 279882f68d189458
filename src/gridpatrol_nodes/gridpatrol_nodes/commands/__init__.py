"""The parts of `gridpatrol doctor` and `gridpatrol teach` that need ROS."""
