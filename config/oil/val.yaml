# The photos behind the scenes that the `oil` model is scored on. None is used in training, nor is any pebble texture.
backgrounds: [substation/val/no_oil.txt]
others: [insulators/val/images]
surfaces:
  substation/val/visible/s096.jpg: [[tank, [50, 287, 222, 390]]]
  substation/val/visible/s188.jpg: [[heat_sink, [442, 168, 540, 324]], [ground, [8, 403, 212, 465]]]
  substation/val/visible/s189.jpg: [[tank, [134, 130, 363, 262]], [ground, [10, 403, 620, 470]]]
