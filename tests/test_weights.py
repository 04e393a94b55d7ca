import json
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn

from foanet_plugin.errors import WeightsError
from foanet_plugin.networks import FOANet
from foanet_plugin.registry import MODELS
from foanet_plugin.weights import Weights, describe, read_weights, shipped, write_weights

NETWORK = dict(type="FOANet", channels=4, stages=2)


def state():
    torch.manual_seed(1)
    return FOANet(4, 2).state_dict()


@pytest.mark.parametrize("wrapper", [None, "state_dict", "params_ema", "model", "model_state_dict"])
@pytest.mark.parametrize("prefix", ["", "module.", "generator.", "module.network."])
def test_wrappers_and_prefixes_are_understood(wrapper, prefix):
    tensors = {prefix + key: value for key, value in state().items()}
    beside = dict(psnr=np.float64(30), curve=np.ones(3), options=Namespace(rate=1), meta="notes")
    torch.save({wrapper: tensors, **beside} if wrapper else tensors, "w.pth")
    torch.testing.assert_close(read_weights("w.pth").build(NETWORK).state_dict(), state())


def test_format_1_opens_and_a_later_one_is_refused():
    metadata = dict(foanet_weights="1", network=json.dumps(NETWORK), card="{}")
    safetensors.torch.save_file(state(), "v1.safetensors", metadata)
    assert read_weights("v1.safetensors").build().stages == 2
    safetensors.torch.save_file(state(), "v2.safetensors", dict(metadata, foanet_weights="2"))
    with pytest.raises(WeightsError, match="Upgrade"):
        read_weights("v2.safetensors")


class Trap:
    def __reduce__(self):
        return Path("sprung").touch, ()


@pytest.mark.parametrize("zipped", [True, False])
def test_a_pickle_runs_no_code(zipped):
    content = dict(state_dict=state(), meta=Trap())
    torch.save(content, "w.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(WeightsError, match="could run code"):
        read_weights("w.pth")
    assert not Path("sprung").exists()


def test_a_file_from_before_pytorch_1_6_opens_whole_or_not_at_all():
    layers = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4).half())
    tensors = layers.state_dict(keep_vars=True)
    tensors["view"] = tensors["0.weight"].detach()[1:, 2].mT
    content = dict(state_dict=tensors, best=np.float64(30))
    torch.save(content, "old.pth", _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_weights("old.pth").state, tensors, rtol=0, atol=0)

    Path("cut.pth").write_bytes(Path("old.pth").read_bytes()[:-1])
    with pytest.raises(WeightsError, match=r"cut\.pth is damaged"):
        read_weights("cut.pth")


@pytest.mark.parametrize(
    "network",
    [
        dict(type="os.mkdir", path="sprung"),
        dict(NETWORK, backbone=dict(type="os.mkdir", path="sprung")),
        dict(type="BaseModule", init_cfg=dict(type="Pretrained", checkpoint="x.pth")),
    ],
)
def test_a_description_builds_only_registered_networks(network):
    write_weights(Path("w.safetensors"), Weights("", state(), network))
    with pytest.raises(WeightsError, match="Cannot build"):
        read_weights("w.safetensors").build()
    assert not Path("sprung").exists()


@pytest.mark.parametrize("name", ["w.pth", "w.safetensors"])
@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>"])
def test_a_file_of_something_else_is_named(name, content):
    Path(name).write_bytes(content)
    with pytest.raises(WeightsError, match=name):
        read_weights(name)


def test_weights_that_do_not_fit_are_a_short_error(foanet, reside):
    torch.save(state(), "w.pth")
    text = foanet("test", "foanet_its", "w.pth", fails=True).text
    assert "wrong shape: backbone.stem.weight is [4, 3, 3, 3]" in text and len(text) < 600


def test_publish_makes_a_file_that_describes_itself(foanet):
    torch.save(FOANet().state_dict(), "w.pth")
    assert "--config" in foanet("publish", "w.pth", "-o", "w.safetensors", fails=True).text
    foanet("publish", "w.pth", "-o", "w.safetensors", "--config", "foanet_its")
    assert read_weights("w.safetensors").build().stages == 10


def test_shipped_models_are_small_and_documented(foanet):
    assert set(shipped()) == {
        "general",
        "indoor",
        "paper",
        "denoise",
        "lowlight",
        "deblur",
        "dark_channel",
    }
    assert all(path.stat().st_size <= 8e6 for path in shipped().values())
    for name in set(shipped()) - {"dark_channel"}:
        assert {"data", "terms", "recipe", "minutes", "scores", "speed"} <= set(
            read_weights(name).card
        )
    assert "configs/foanet_rt_general.py" in foanet("models").text


@MODELS.register_module(force=True)
class Normalised(nn.Module):
    task = "denoise"

    def __init__(self, **_):
        super().__init__()
        self.convolution, self.norm = nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3)
        self.register_buffer("table", torch.zeros(100))

    def forward(self, image):
        return self.norm(self.convolution(image))


def written(card=None, **settings):
    network = dict(type="Normalised") | settings
    write_weights(
        Path("w.safetensors"), Weights("", Normalised().state_dict(), network, card or {})
    )
    return read_weights("w.safetensors")


def test_settings_that_only_sound_like_files_are_allowed():
    harmless = dict(drop_path_rate=0.1, drop_path=[0, 0.1], use_checkpoint=True, pretrained=None)
    assert written(**harmless, init_cfg=dict(type="Kaiming", layer="Conv2d")).build()


@pytest.mark.parametrize(
    "setting",
    [dict(init_cfg=[dict(type="Pretrained", checkpoint="x.pth")]), dict(pretrained=True),
     dict(vgg_path="x.pth"), dict(stages=[dict(ckpt=["x.pth"])])],
)  # fmt: skip
def test_settings_that_name_files_are_refused(setting):
    with pytest.raises(WeightsError, match="would load another file"):
        written(**setting).build()


def test_weights_state_their_task_and_buffers_are_no_parameters():
    assert written().card == dict(task="denoise")
    assert str(describe(written())) == "Normalised, for denoise, 18 parameters"
    assert written(dict(task="deblur")).build().task == "deblur"
    assert describe(written(dict(task="deblur"), type="NotImported")) == (
        "NotImported",
        "deblur",
        118,
    )
    assert describe(Weights("", state(), NETWORK)).task is None
    assert describe(read_weights("general")).task == "dehaze"


def test_a_checkpoint_from_mmengines_own_hook_opens_as_weights():
    from mmengine.model import BaseModel
    from mmengine.registry import MODELS as ROOT_MODELS
    from mmengine.runner import Runner

    @ROOT_MODELS.register_module(force=True)
    class Holder(BaseModel):
        def __init__(self, network):
            super().__init__()
            self.network = MODELS.build(network)

        def forward(self, image, mode):
            return dict(loss=self.network(image).mean())

    network = dict(type="Normalised", widths=(8, -1e-3), named={"a.b": None})
    runner = Runner.from_cfg(
        dict(
            model=dict(type="Holder", network=network),
            work_dir="run",
            train_dataloader=dict(batch_size=1),
            train_cfg=dict(by_epoch=False, max_iters=2),
            optim_wrapper=dict(optimizer=dict(type="Adam")),
            param_scheduler=dict(type="MultiStepLR", milestones=[1], by_epoch=False),
            default_hooks=dict(checkpoint=dict(type="CheckpointHook", by_epoch=False, interval=2)),
            log_level="ERROR",
        )
    )
    runner._train_dataloader = torch.utils.data.DataLoader([dict(image=torch.rand(3, 4, 4))] * 2)
    runner.train()
    assert b"HistoryBuffer" in Path("run/iter_2.pth").read_bytes()
    weights = read_weights("run/iter_2.pth")
    assert weights.network == dict(network, widths=[8, -1e-3])
    torch.testing.assert_close(weights.build().state_dict(), runner.model.network.state_dict())


def test_a_checkpoints_config_text_is_never_run():
    text = "open('sprung', 'w')\nmodel = dict(network=dict(type=open('sprung', 'w')))"
    torch.save(dict(state_dict=state(), meta=dict(cfg=text)), "w.pth")
    assert read_weights("w.pth").network is None and not Path("sprung").exists()


def test_undescribed_weights_name_both_remedies(monkeypatch):
    monkeypatch.setitem(sys.modules, "spandrel", None)
    torch.save(state(), "w.pth")
    with pytest.raises(WeightsError, match=r"(?s)w.pth.*--config.*\[spandrel\]"):
        read_weights("w.pth").build()
