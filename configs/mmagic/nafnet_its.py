# MMagic's NAFNet and Charbonnier loss, trained by foanet on ITS. Needs the "mmagic" extra.
_base_ = ["../foanet_its.py"]

model = dict(
    network=dict(
        _delete_=True,
        type="mmagic.NAFNet",
        img_channels=3,
        mid_channels=32,
        middle_blk_num=1,
        enc_blk_nums=[1, 1, 1, 4],
        dec_blk_nums=[1, 1, 1, 1],
    ),
    losses=dict(_delete_=True, charbonnier=dict(type="mmagic.CharbonnierLoss")),
)
