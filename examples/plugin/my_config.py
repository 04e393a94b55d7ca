_base_ = ["{{$FOANET_CONFIGS:configs}}/foanet_custom.py"]

custom_imports = dict(imports=["my_components"])

model = dict(
    network=dict(block=dict(operations=dict(gated=dict(type="GatedConv"), dilated7=None))),
    losses=dict(spectrum=dict(type="SpectrumLoss", weight=0.1)),
)
train_dataloader = dict(dataset=dict(pairs=dict(type="ListedPairs", table="train.csv")))
test_dataloader = dict(dataset=dict(pairs=dict(type="ListedPairs", table="test.csv")))
val_evaluator = test_evaluator = [dict(type="PSNR"), dict(type="SSIM"), dict(type="WorstError")]
