# The real-time model for real photographs: any exposure, haze of any colour, pretrained features.
_base_ = ["foanet_rt.py"]

model = dict(
    network=dict(
        cell=4,
        mirror=False,
        skips_borders=True,
        viewer=dict(type="RelativeViewer"),
        encoder=dict(type="MobileNetFeatures"),
        head=dict(type="VeilHead"),
    ),
    losses=dict(psnr=dict(ceiling=30, clip=True)),
)
