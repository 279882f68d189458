<?xml version="1.0"?>
<package format="3">
  <name>gridpatrol_train</name>
  <version>0.1.0</version>
  <description>R-FCN and FRRNet in torch, with gridpatrol's train, evaluate and export commands.</description>
  <maintainer email="maintainers@gridpatrol.invalid">The gridpatrol maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>gridpatrol</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <!-- torch, timm, onnx and pycocotools come from pip, into a virtual environment: see docs/installing.md. -->

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
