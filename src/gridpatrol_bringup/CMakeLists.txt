cmake_minimum_required(VERSION 3.20)
project(gridpatrol_bringup NONE)

find_package(ament_cmake REQUIRED)

get_filename_component(top ../.. REALPATH)
install(DIRECTORY ${top}/launch ${top}/config ${top}/models
  DESTINATION share/${PROJECT_NAME}
  PATTERN "*.pyc" EXCLUDE)

ament_package()
