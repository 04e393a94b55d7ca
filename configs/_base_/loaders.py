# The paper's way of drawing samples. A file in datasets/ adds the pairs.
train_dataloader = dict(
    batch_size=1,
    num_workers=1,
    sampler=dict(type="StreamSampler"),
    collate_fn=dict(type="default_collate"),
    dataset=dict(
        type="TrainingSet",
        hold_out=1 / 16,
        crop=200,
        storage="raw",
        transforms=dict(flip=dict(type="RandomFlip", upright=True)),
    ),
)
# With no pairs of its own, validation takes those that the training set holds out.
val_dataloader = dict(
    batch_size=1,
    num_workers=0,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(type="ScoringSet", max_pairs=50),
)
test_dataloader = dict(
    batch_size=1,
    num_workers=0,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(type="ScoringSet"),
)
val_evaluator = [dict(type="PSNR"), dict(type="SSIM")]
test_evaluator = [dict(type="PSNR"), dict(type="SSIM")]
