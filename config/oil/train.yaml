# The photos that `gridpatrol render-oil` builds the `oil` model's training scenes from. Paths are within --data.
# Oil-free photos: folders, or text files that list them.
backgrounds: [substation/train/no_oil.txt]
others: [insulators/train/images, substation/train/visible]
# Stain-free pebbles, well away from the stains of these two photos.
pebbles:
  oil/leaks/00758.jpg: [130, 840, 1600, 1200]
  oil/leaks/01830.jpg: [600, 1130, 1080, 1440]
# Real surfaces that a stain may be put on (model-labelled).
surfaces:
  substation/train/visible/s041.jpg: [[heat_sink, [135, 355, 545, 478]]]
  substation/train/visible/s042.jpg: [[tank, [128, 50, 368, 275]], [heat_sink, [362, 235, 485, 470]]]
  substation/train/visible/s044.jpg: [[tank, [205, 335, 620, 415]], [valve, [232, 235, 350, 358]]]
  substation/train/visible/s081.jpg: [[tank, [235, 310, 480, 400]]]
  substation/train/visible/s101.jpg: [[tank, [335, 372, 495, 472]]]
  substation/train/visible/s110.jpg: [[tank, [440, 316, 545, 420]], [ground, [10, 320, 260, 470]]]
  substation/train/visible/s115.jpg: [[column, [302, 32, 412, 130]]]
  substation/train/visible/s141.jpg: [[tank, [267, 292, 465, 428]]]
  substation/train/visible/s210.jpg: [[tank, [218, 105, 428, 280]], [ground, [8, 398, 205, 472]]]
  substation/train/visible/s211.jpg: [[tank, [385, 65, 620, 310]]]
  substation/train/visible/s215.jpg: [[heat_sink, [410, 100, 632, 335]], [tank, [84, 118, 188, 275]]]
  substation/train/visible/s227.jpg: [[column, [315, 165, 500, 410]]]
  substation/train/visible/s415.jpg: [[tank, [385, 300, 520, 425]]]
  substation/train/visible/s416.jpg: [[tank, [203, 296, 300, 388]]]
  substation/train/visible/s426.jpg:
    [[heat_sink, [200, 140, 292, 468]], [heat_sink, [45, 153, 118, 468]], [tank, [490, 104, 595, 400]]]
  substation/train/visible/s448.jpg: [[heat_sink, [160, 110, 395, 292]]]
  substation/train/visible/s463.jpg: [[ground, [100, 415, 620, 472]]]
