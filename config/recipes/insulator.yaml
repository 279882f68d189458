# The light FRRNet that ships as `insulator`.
extends: frrnet-light
input: {width: 736, height: 416}
augment: {crop: [416, 416], scale: [0.6, 1.7], upend: 0.4}
