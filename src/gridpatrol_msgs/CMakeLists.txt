cmake_minimum_required(VERSION 3.20)
project(gridpatrol_msgs)

set(interface_dependencies builtin_interfaces sensor_msgs std_msgs vision_msgs)
foreach(package ament_cmake rosidl_default_generators ${interface_dependencies})
  find_package(${package} REQUIRED)
endforeach()

rosidl_generate_interfaces(${PROJECT_NAME}
  action/Patrol.action
  msg/Alert.msg
  msg/AtPoint.msg
  msg/Finding.msg
  msg/HotSpot.msg
  msg/Inspection.msg
  msg/Measurement.msg
  msg/PatrolState.msg
  msg/PointResult.msg
  msg/SensorReading.msg
  msg/Slot.msg
  DEPENDENCIES ${interface_dependencies})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
