# The thermal paper's ablation, at a size for a CPU: depth 18, half the resolution, and a short schedule.
# Each variant adds one thing to the one before.
# ImageNet weights exist only for a ResNet with its shortcuts, so the first two gain little from them.
recipe: rfcn101
shared:
  - "weights=[timm/resnet18.a1_in1k]"
  - "input={width: 192, height: 160}"
  - "network={backbone: resnet18, width: 128, bins: 3, proposals: 100, samples: 32, anchor_sizes: [14, 32, 80]}"
  - "augment={crop: [160, 128], scale: [0.8, 1.3], light: 0.5, mosaic: 0, paste: 0}"
  - "schedule={steps: 300, batch: 4, rate: 0.002, backbone_rate: 0.4, freeze_norm: false, freeze_stem: true}"
variants:
  plain: [network.shortcuts=false, input.otsu=false, network.ohem=false]
  otsu: [network.shortcuts=false, network.ohem=false]
  resnet: [network.ohem=false]
  ohem: []
