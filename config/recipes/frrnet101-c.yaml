# FRRNet101-c as the oil paper gives it. `--set network.stem=plain` (or a, or b) gives the paper's other variants.
input: {kind: visible, width: 640, height: 480}
network:
  backbone: resnet101
  stem: c
  proposer: anchors
  anchor_sizes: [24, 64, 192]
  proposals: 300
  head: conv5
  bins: 14
  ohem: false
weights: [timm/resnet101.a1_in1k, timm/resnet50.a1_in1k]
# The paper's augmentation: brightness, scale, rotation, shift, flips and noise, with rare classes drawn more often.
augment: {crop: [256, 256], scale: [0.7, 1.4], rotation: 15, shift: 0.2, mosaic: 0, paste: 0, balance: 1}
schedule: {steps: 50000, batch: 2, optimiser: sgd, rate: 0.0003, backbone_rate: 1, decay: 0.0001}
min_score: 0.6
