# Parameters for all three launch files, by node. The pages in docs/nodes/ list them.
# Pass your own copy with params_file:=FILE. A launch argument of the same name outranks a value here.
camera_driver:
  ros__parameters:
    frame_id: camera

# Describe the thermal camera here; the driver is told the same.
thermal_segmenter:
  ros__parameters:
    camera: ""

detector:
  ros__parameters:
    model: thermal

visible_camera_driver:
  ros__parameters:
    frame_id: camera

visible_detector:
  ros__parameters:
    model: oil

diagnosis_rules:
  ros__parameters:
    rules: dlt664

alert_publisher:
  ros__parameters:
    output: gridpatrol-output

patrol_scheduler:
  ros__parameters:
    map_frame: map
