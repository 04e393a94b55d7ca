default_scope = "foanet_plugin"

data_root = "data"
pack_dir = "work_dirs/packs"
work_dir = "work_dirs/unnamed"  # The commands put the config's name in its place.

default_hooks = dict(
    runtime_info=dict(type="RunInfoHook"),
    preflight=dict(type="PreflightHook"),
    logger=dict(type="ProgressHook", interval=50),
    visualization=dict(type="StripHook"),
    checkpoint=dict(
        type="SafeCheckpointHook",
        interval=1000,
        by_epoch=False,
        max_keep_ckpts=3,
        greater_keys=["PSNR", "SSIM"],
        less_keys=["CIEDE2000", "LPIPS", "NIQE", "loss"],
    ),
    resume=dict(type="ResumeHook"),
)
log_processor = dict(by_epoch=False)
visualizer = dict(
    type="Visualizer",
    vis_backends=[dict(type="LocalVisBackend"), dict(type="TensorboardVisBackend")],
)

# Searching for unused parameters also fixes the order of the sums, which keeps a resume exact.
model_wrapper_cfg = dict(
    type="MMDistributedDataParallel", device_ids=None, find_unused_parameters=True
)
sync_bn = "torch"
env_cfg = dict(
    cudnn_benchmark=False, mp_cfg=dict(mp_start_method="fork"), dist_cfg=dict(backend="nccl")
)
randomness = dict(seed=0)
