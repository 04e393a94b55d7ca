# 300 epochs of 7,500 pairs, one 200x200 crop at a time.
train_cfg = dict(type="ExactTrainLoop", max_iters=2_250_000, val_interval=7500)
val_cfg = dict(type="MultiValLoop")
test_cfg = dict(type="MultiTestLoop")

optim_wrapper = dict(
    type="SafeOptimWrapper", optimizer=dict(type="Adam", lr=1e-3, betas=(0.9, 0.999))
)
auto_scale_lr = dict(enable=False, base_batch_size=1)
