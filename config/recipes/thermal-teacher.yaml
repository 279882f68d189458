# Too slow for a robot. It is trained only to teach a light model, through `gridpatrol train --teacher`.
extends: thermal
network: {backbone: vit_small_patch14_dinov2, width: 192}
weights: [timm/vit_small_patch14_dinov2.lvd142m]
schedule: {steps: 2500, batch: 16, rate: 0.001, backbone_rate: 0.04}
