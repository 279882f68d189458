# The light FRRNet that ships as `oil`, for the scenes of `gridpatrol render-oil`.
extends: frrnet-light
augment: {crop: [448, 384], scale: [0.55, 1.35], mosaic: 0.15, paste: 0, balance: 0}
min_score: 0.5
provisional: true
