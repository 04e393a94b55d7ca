# 12.8 million samples, on one GPU.
_base_ = ["realtime.py"]

train_cfg = dict(max_iters=200_000, val_interval=5000)
optim_wrapper = dict(optimizer=dict(lr=3e-3))
auto_scale_lr = dict(base_batch_size=64)
_train_dataloader = dict(batch_size=64, num_workers=8)
