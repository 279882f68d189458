# False-colour palettes, as evenly spaced RGB colours from cold to hot.
# `iron` and the two rainbows were sampled from what FLIR cameras store in their JPEGs.
white_hot: "000000 ffffff"
black_hot: "ffffff 000000"
iron: >-
  000000 00044b 210075 410090 5d009f 7700a7 9103a7 a70b9f ba1694 cc2481 d8316c e44156 f05440
  f9652a fe7818 ff890a ff9c00 ffae00 ffbf00 ffd10d ffdf26 ffeb46 fef574 f8ffb8 ffffff
rainbow: >-
  010349 000452 00297b 013d9a 004ab3 015ed0 0171df 0481d4 0a919e 42ab3c 71bc16 a0cb04 d4d702
  e9d307 f3ca09 fcb812 ff9b19 ff6228 fc2d38 f91a44 f62d5a fa616e fe9087 ffc7ad ffe7cd
rainbow_hc: >-
  000000 4c004c a300a2 de01e4 9100ca 4401b0 00119f 005eb9 00aad2 00d5cc 00a280 007134 206500
  679400 adc200 ded700 b78700 974000 7d0202 9e1312 bd2222 d93536 e47574 f1baba fcf8f7
