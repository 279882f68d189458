# The light FRRNet that ships as `insulator`.
extends: frrnet-light
input: {width: 960, height: 544}
augment: {crop: [640, 448], scale: [0.65, 1.3], upend: 0.25}
