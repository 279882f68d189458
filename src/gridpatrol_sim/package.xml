<?xml version="1.0"?>
<package format="3">
  <name>gridpatrol_sim</name>
  <version>0.1.0</version>
  <description>Rendered substation scenes, for gridpatrol's demo, tests and oil model.</description>
  <maintainer email="maintainers@gridpatrol.invalid">The gridpatrol maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>gridpatrol</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
