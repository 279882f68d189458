# The light R-FCN that ships as `thermal`. The schedule suits a CPU; models/thermal.md gives the shipped one's.
input: {kind: thermal, width: 384, height: 288}
network: {backbone: mobilenetv3_large_100, width: 64, proposer: points, proposals: 64, head: rfcn, bins: 3, ohem: true}
weights: [timm/mobilenetv3_large_100.ra_in1k]
schedule: {steps: 3000, batch: 8, rate: 0.001}
