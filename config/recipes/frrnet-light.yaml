# The light FRRNet, for colour photos: a Faster R-CNN whose stride-4 detail reaches the head without pooling.
input: {kind: visible, width: 640, height: 480}
network:
  backbone: mobilenetv3_large_100
  width: 64
  detail: true
  proposer: points
  proposals: 32
  head: mlp
  bins: 5
  ohem: false
weights: [timm/mobilenetv3_large_100.ra_in1k]
augment: {crop: [448, 448], rotation: 10}
schedule: {steps: 3000, batch: 8, rate: 0.001}
