_base_ = ["foanet.py"]

model = dict(network=dict(channels=16, stages=3, backbone=dict(blocks=2)))
