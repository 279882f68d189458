<?xml version="1.0"?>
<package format="3">
  <name>gridpatrol_bringup</name>
  <version>0.1.0</version>
  <description>gridpatrol's launch files, configuration and models.</description>
  <maintainer email="maintainers@gridpatrol.invalid">The gridpatrol maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <exec_depend>gridpatrol</exec_depend>
  <exec_depend>gridpatrol_console</exec_depend>
  <exec_depend>gridpatrol_nodes</exec_depend>
  <exec_depend>gridpatrol_sim</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rmw_fastrtps_cpp</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rviz2</exec_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
