model = dict(
    type="RestorationModel",
    network=dict(
        type="MultiScaleFOANet",
        channels=[32, 48, 64],
        blocks=[0, 1, 1],
        stages=[1, 1],
        backbone=dict(type="FEB"),
        block=dict(
            type="FOA",
            hidden=32,
            operations=dict(
                separable3=dict(type="SeparableConv", kernel_size=3),
                dilated3=dict(type="SeparableConv", kernel_size=3, dilation=2),
            ),
        ),
    ),
    losses=dict(psnr=dict(type="PSNRLoss", weight=0.01, ceiling=48, clip=True)),
)
