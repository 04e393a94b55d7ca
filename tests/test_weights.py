import json
from pathlib import Path

import pytest
import safetensors.torch
import torch

from foanet_plugin.errors import WeightsError
from foanet_plugin.networks import FOANet
from foanet_plugin.weights import Weights, read_weights, shipped, write_weights

NETWORK = dict(type="FOANet", channels=4, stages=2)


def state():
    torch.manual_seed(1)
    return FOANet(4, 2).state_dict()


@pytest.mark.parametrize("wrapper", [None, "state_dict", "params", "params_ema"])
@pytest.mark.parametrize("prefix", ["", "module.", "generator.", "module.network."])
def test_wrappers_and_prefixes_are_understood(wrapper, prefix):
    tensors = {prefix + key: value for key, value in state().items()}
    torch.save({wrapper: tensors} if wrapper else tensors, "w.pth")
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


def test_a_pickle_runs_no_code():
    torch.save(dict(state_dict=state(), meta=Trap()), "w.pth")
    with pytest.raises(WeightsError, match="could run code"):
        read_weights("w.pth")
    assert not Path("sprung").exists()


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
    assert set(shipped()) == {"general", "indoor", "dark_channel"}
    assert all(path.stat().st_size <= 4e6 for path in shipped().values())
    for name in ("general", "indoor"):
        assert {"data", "terms", "recipe", "minutes", "scores"} <= set(read_weights(name).card)
    assert "configs/foanet_rt_general.py" in foanet("models").text
