# The oil paper's four stems, and the plain one also without augmentation, at a size for a CPU: depth 18, half the
# resolution, small crops and a short schedule.
recipe: frrnet101-c
shared:
  - "weights=[timm/resnet18.a1_in1k]"
  - "input={width: 320, height: 192}"
  - "network={backbone: resnet18, bins: 4, proposals: 64, samples: 24, anchor_sizes: [12, 30, 80]}"
  - "augment={crop: [96, 96], scale: [0.8, 1.25], shift: 0, light: 0.5}"
  - "schedule={steps: 350, batch: 4, optimiser: adamw, rate: 0.001, backbone_rate: 0.5, decay: 0.05}"
variants:
  # Crops are still cut at random places, or the network would never see most of each photo.
  unaugmented:
    - network.stem=plain
    - "augment={scale: [1, 1], rotation: 0, flip: 0, light: 0, balance: 0}"
  plain: [network.stem=plain]
  a: [network.stem=a]
  b: [network.stem=b]
  c: [network.stem=c]
