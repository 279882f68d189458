"""R-FCN and FRRNet, each composed of a trunk, a proposer and a head."""
