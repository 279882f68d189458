# The thermal paper's ablation, at depth 18. Each variant adds one thing to the one before.
# No ImageNet weights exist for a ResNet without shortcuts, so the paper's four rows all start from scratch.
recipe: rfcn101
shared:
  - "weights=[]"
  - "network={backbone: resnet18, width: 256}"
  - "schedule={steps: 1200, batch: 16, rate: 0.001, backbone_rate: 1, freeze_norm: false}"
variants:
  plain: [network.shortcuts=false, input.otsu=false, network.ohem=false]
  otsu: [network.shortcuts=false, network.ohem=false]
  resnet: [network.ohem=false]
  ohem: []
