<?xml version="1.0"?>
<package format="3">
  <name>gridpatrol_sim</name>
  <version>0.1.0</version>
  <description>Rendered substation scenes and a simulated robot, for gridpatrol's demo, tests and oil model.</description>
  <maintainer email="maintainers@gridpatrol.invalid">The gridpatrol maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>gridpatrol</exec_depend>
  <exec_depend>gridpatrol_msgs</exec_depend>
  <exec_depend>gridpatrol_nodes</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
