model = dict(
    type="RestorationModel",
    network=dict(
        type="FOANet",
        channels=32,
        stages=10,
        backbone=dict(type="FEB", blocks=4),
        block=dict(
            type="FOA",
            hidden=32,
            operations=dict(
                separable1=dict(type="SeparableConv", kernel_size=1),
                separable3=dict(type="SeparableConv", kernel_size=3),
                separable5=dict(type="SeparableConv", kernel_size=5),
                separable7=dict(type="SeparableConv", kernel_size=7),
                dilated3=dict(type="SeparableConv", kernel_size=3, dilation=2),
                dilated5=dict(type="SeparableConv", kernel_size=5, dilation=2),
                dilated7=dict(type="SeparableConv", kernel_size=7, dilation=2),
                max_pool=dict(type="MaxPool", kernel_size=3),
                average_pool=dict(type="AveragePool", kernel_size=3),
            ),
        ),
    ),
    losses=dict(
        curriculum=dict(type="CurriculumLoss", weight=1.0),
        gradient=dict(type="GradientLoss", weight=0.5),
        contrast=dict(type="ContrastLoss", weight=0.05),
    ),
)
