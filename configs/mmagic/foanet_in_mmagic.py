# An MMagic config, for MMagic's own train.py and test.py. Its data sets pair images by identical
# names, as the repacked RESIDE-IN has them. Validation pairs are moved out of train/ into val/.
_base_ = ["../_base_/models/foanet.py"]

custom_imports = dict(imports=["foanet_plugin.mmagic"])
default_scope = "mmagic"

model = dict(type="FOANetEditModel")
custom_hooks = [dict(type="PortableCheckpointHook")]

root = "{{$DATA_ROOT:data}}/RESIDE-IN"
load = [dict(type="LoadImageFromFile", key="img"), dict(type="LoadImageFromFile", key="gt")]
crop = [
    dict(type="SetValues", dictionary=dict(scale=1)),
    dict(type="PairedRandomCrop", gt_patch_size=200),
]
pack = [dict(type="PackInputs")]
pairs = dict(type="BasicImageDataset", data_prefix=dict(img="hazy", gt="GT"))

train_dataloader = dict(
    batch_size=1,
    num_workers=1,
    sampler=dict(type="InfiniteSampler", shuffle=True),
    dataset=dict(pairs, data_root=root + "/train", pipeline=load + crop + pack),
)
val_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(pairs, data_root=root + "/val", pipeline=load + pack),
)
test_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(pairs, data_root=root + "/test", pipeline=load + pack),
)
val_evaluator = test_evaluator = dict(
    type="Evaluator", metrics=[dict(type="PSNR"), dict(type="SSIM")]
)

train_cfg = dict(type="IterBasedTrainLoop", max_iters=2_250_000, val_interval=7500)
val_cfg = dict(type="MultiValLoop")
test_cfg = dict(type="MultiTestLoop")
optim_wrapper = dict(type="OptimWrapper", optimizer=dict(type="Adam", lr=1e-3))
default_hooks = dict(
    logger=dict(type="LoggerHook", interval=50, log_metric_by_epoch=False),
    checkpoint=dict(type="CheckpointHook", interval=7500, by_epoch=False, max_keep_ckpts=3),
)
log_processor = dict(by_epoch=False)
