# Adapts dehazing weights to your own hazy photographs: foanet train --degraded A --weights general.
_base_ = [
    "_base_/models/foanet_rt_world.py",
    "_base_/loaders.py",
    "_base_/schedules/realtime.py",
    "_base_/runtime.py",
]

# Overlays, blanks and cleared pictures are mixed in, so that the model does not forget them.
_pairs = dict(
    type="Mixture",
    datasets=dict(own=dict(type="HazyPhotographs", folder="fog/train")),
    degradation=dict(
        type="Chain",
        steps=dict(
            cleared=dict(type="Thinning", share=(0, 0), chance=0.1),
            grade=dict(type="Grading", exposure=(0.5, 1.1), chance=0.5),
            blank=dict(type="Blank", chance=0.05),
            foreground=dict(type="Foreground", chance=0.1),
            caption=dict(type="Caption", chance=0.1),
        ),
    ),
)

train_dataloader = _base_._train_dataloader
train_dataloader.dataset.update(pairs=_pairs, hold_out=0.1)
train_dataloader.dataset.transforms.view.update(size=128, scale=(0.6, 1.0))
val_dataloader = _base_._val_dataloader

train_cfg = dict(max_iters=600, val_interval=200)
optim_wrapper = dict(optimizer=dict(lr=5e-4))
