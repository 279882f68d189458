# R-FCN as the thermal paper gives it. Without the first weights, it starts from the second, with identity blocks added.
input: {kind: thermal, width: 384, height: 288, otsu: true}
network:
  backbone: resnet101
  width: 1024
  proposer: anchors
  anchor_sizes: [24, 64, 160]
  proposals: 300
  head: rfcn
  bins: 7
  ohem: true
  samples: 128
weights: [timm/resnet101.a1_in1k, timm/resnet50.a1_in1k]
schedule: {steps: 10000, batch: 4, rate: 0.0003, freeze_norm: true}
min_score: 0.6
