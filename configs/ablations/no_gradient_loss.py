# No gradient loss.
_base_ = ["../foanet_dense_haze.py"]

model = dict(losses=dict(gradient=None))
