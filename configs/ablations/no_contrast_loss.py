# No contrast loss.
_base_ = ["../foanet_dense_haze.py"]

model = dict(losses=dict(contrast=None))
