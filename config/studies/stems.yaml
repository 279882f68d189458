# The oil paper's four stems, at depth 18 on crops, and the plain one also without augmentation.
recipe: frrnet101-c
shared:
  - "weights=[timm/resnet18.a1_in1k]"
  - "input={width: 640, height: 384}"
  - "network={backbone: resnet18, bins: 8, proposals: 128, samples: 32, anchor_sizes: [20, 56, 180]}"
  - "schedule={steps: 1000, batch: 8, optimiser: adamw, rate: 0.0005, decay: 0.05}"
variants:
  # Crops are still cut at random places, or the network would never see most of each photo.
  unaugmented:
    - network.stem=plain
    - "augment={scale: [1, 1], rotation: 0, shift: 0, flip: 0, light: 0, balance: 0}"
  plain: [network.stem=plain]
  a: [network.stem=a]
  b: [network.stem=b]
  c: [network.stem=c]
