# Camera presets. Integer pixels become °C as (raw & mask) * scale + offset.
# `telemetry` maps a frame size, WIDTHxHEIGHT, to the number of rows at its foot that hold no picture.
centikelvin: &centikelvin
  description: 16-bit values in 0.01 K
  scale: 0.01
  offset: -273.15
  telemetry: {160x122: 2, 80x62: 2, 80x63: 3, 320x258: 2, 640x514: 2}
lepton: {<<: *centikelvin, description: FLIR Lepton with TLinear on}
boson: {<<: *centikelvin, description: radiometric FLIR Boson}
flir_a70: {<<: *centikelvin, description: FLIR A70 in its 10 mK mode}
gazebo: {<<: *centikelvin, description: Gazebo's thermal camera}
flir_ax5: {description: FLIR Ax5 at high resolution, scale: 0.04, offset: -273.15, mask: 0x3FFF}
flir_ax5_low: {description: FLIR Ax5 at low resolution, scale: 0.4, offset: -273.15, mask: 0x3FFF}
optris: {description: Optris PI and Xi, scale: 0.1, offset: -100.0}
spot: {description: Boston Dynamics Spot CAM+IR, scale: 0.1, offset: -273.15}
celsius: {description: floats in °C}
kelvin: {description: floats in K, unit: K}
fahrenheit: {description: floats in °F, unit: F}
agc: {description: "automatic gain or raw counts, as Boson and Seek drivers give by default", radiometric: false}
visible: {description: an ordinary colour camera, kind: visible}
