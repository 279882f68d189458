# For `gridpatrol train --from MODEL`, which supplies the network and its input.
schedule: {steps: 1000, batch: 8, rate: 0.0005, backbone_rate: 0.2, freeze_stem: true}
