# ITS-style haze on one GPU, with a finer view.
_base_ = ["../foanet_rt_indoor.py"]

_steps = 15_000

model = dict(network=dict(view=48), data_preprocessor=dict(type="ReplayPreprocessor", times=3))
train_dataloader = dict(num_workers=2, dataset=dict(transforms=dict(view=dict(size=192))))
train_cfg = dict(max_iters=_steps, val_interval=4000)
optim_wrapper = dict(optimizer=dict(refresh=100))
