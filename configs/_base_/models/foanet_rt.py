model = dict(
    type="RestorationModel",
    network=dict(
        type="RealTimeFOANet",
        view=32,
        cell=6,
        channels=[32, 48, 64, 64],
        blocks=[0, 1, 1, 1],
        stages=[1, 2, 2, 2],
        mirror=True,
        backbone=dict(type="FEB"),
        block=dict(
            type="FOA",
            hidden=32,
            operations=dict(
                separable3=dict(type="SeparableConv", kernel_size=3),
                dilated5=dict(type="SeparableConv", kernel_size=5, dilation=2),
                max_pool=dict(type="MaxPool", kernel_size=3),
            ),
        ),
    ),
    losses=dict(psnr=dict(type="PSNRLoss", weight=0.01, ceiling=40)),
)
