# A small FOANet on synthetic blur, in half an hour.
_base_ = [
    "../_base_/models/foanet_small.py",
    "../_base_/datasets/motion_blur.py",
    "../_base_/schedules/short.py",
    "../_base_/runtime.py",
]

train_dataloader = _base_._train_dataloader
train_dataloader.dataset.max_side = 320  # Reducing a photograph sharpens it.
val_dataloader = _base_._val_dataloader

# In so few steps, blind deblurring needs the full width, and a loss on the result alone.
model = dict(
    network=dict(channels=32, stages=2, backbone=dict(blocks=3)),
    losses=dict(_delete_=True, psnr=dict(type="PSNRLoss", weight=0.01, ceiling=40)),
)
train_cfg = dict(max_iters=13_000, val_interval=1000)
