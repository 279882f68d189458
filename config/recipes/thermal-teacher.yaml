# Too slow for a robot. It is trained only to teach a light model, through `gridpatrol train --teacher`.
# On a GPU, the backbone may also be a vision transformer, such as vit_small_patch14_dinov2.
extends: thermal
network: {backbone: convnext_tiny, width: 128}
weights: [timm/convnext_tiny.in12k_ft_in1k]
augment: {crop: [288, 256], scale: [0.65, 1.45], light: 0.6}
schedule: {steps: 2311, batch: 6, rate: 0.0012, backbone_rate: 0.15, freeze_stem: true}
