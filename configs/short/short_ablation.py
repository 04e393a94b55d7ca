# For comparing losses: all ten stages at half the width, on NH-HAZE at 800x600.
_base_ = [
    "../_base_/models/foanet.py",
    "../_base_/datasets/nhhaze.py",
    "../_base_/schedules/short.py",
    "../_base_/runtime.py",
]

model = dict(network=dict(channels=16))
train_dataloader = _base_._train_dataloader
train_dataloader.update(batch_size=2)
train_dataloader.dataset.update(crop=96, hold_out=0.1)
val_dataloader = _base_._val_dataloader

train_cfg = dict(max_iters=6000, val_interval=3000)
optim_wrapper = dict(optimizer=dict(lr=1.5e-3))
auto_scale_lr = dict(base_batch_size=2)
