"""The ROS 2 nodes of gridpatrol's inspection chain."""
