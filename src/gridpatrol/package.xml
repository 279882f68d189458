<?xml version="1.0"?>
<package format="3">
  <name>gridpatrol</name>
  <version>0.1.0</version>
  <description>The library and the gridpatrol command: thermal faults and oil leaks, found and graded.</description>
  <maintainer email="maintainers@gridpatrol.invalid">The gridpatrol maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-venv</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <!-- The other libraries come from pip: see docs/installing.md. -->

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
