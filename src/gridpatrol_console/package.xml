<?xml version="1.0"?>
<package format="3">
  <name>gridpatrol_console</name>
  <version>0.1.0</version>
  <description>The operator's web console over gridpatrol's records. It needs no ROS.</description>
  <maintainer email="maintainers@gridpatrol.invalid">The gridpatrol maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>gridpatrol</exec_depend>
  <!-- fastapi, python-multipart and uvicorn come from pip: see docs/installing.md. -->

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
