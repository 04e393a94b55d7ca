# No curriculum: the L1 loss on the last stage alone.
_base_ = ["../foanet_dense_haze.py"]

model = dict(losses=dict(curriculum=None, final=dict(type="L1Loss")))
