# 300 epochs of 7,500 pairs, one 200x200 crop at a time.
train_cfg = dict(max_iters=2_250_000, val_interval=7500)
val_cfg = dict(fraction=1 / 16, max_pairs=50)
train_dataloader = dict(
    batch_size=1,
    num_workers=1,
    crop=200,
    storage="raw",
    transforms=dict(flip=dict(type="RandomFlip", upright=True)),
)
optim_wrapper = dict(optimizer=dict(type="Adam", lr=1e-3, betas=(0.9, 0.999)))
