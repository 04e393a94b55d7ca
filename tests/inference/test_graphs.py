"""The graphs that stand in for the shipped networks. `tools/derive_graphs.py` makes them."""

import json
import shutil
import sys

import numpy as np
import pytest
import torch
from clips import PICTURE, ffmpeg
from helpers import hazed, photo, run, save

from foanet_plugin import Restorer
from foanet_plugin.inference import by_graphs
from foanet_plugin.networks.contract import contract_of
from foanet_plugin.registry import MODELS
from foanet_plugin.shipping import INDEX, derived, shipped

NAMES = list(json.loads(INDEX.read_bytes()))


def test_every_shipped_model_that_can_have_graphs_has_them():
    kinds = {name: contract_of(Restorer(name).network).strategy for name in shipped()}
    assert [name for name in kinds if kinds[name] in ("maps", "tiled", "cascade")] == NAMES


@pytest.mark.parametrize("names", [*([name] for name in NAMES), NAMES], ids="+".join)
@pytest.mark.parametrize("size", [(1, 1), (5, 300), (203, 131)], ids=str)
def test_graphs_give_their_networks_results(names, size):
    image = hazed(photo(0, *size)) / np.float32(400)
    graphs = Restorer(names, "cpu", strength=0.7)
    networks = Restorer(graphs.network, strength=0.7)
    np.testing.assert_allclose(graphs(image), networks(image), atol=1e-4)
    assert graphs.task == networks.task


@pytest.mark.parametrize("name", NAMES)
def test_their_tiles_leave_no_seams(name, monkeypatch):
    image = photo(0, 701, 403) / np.float32(400)
    whole = Restorer(name, "cpu")(image)
    monkeypatch.setattr(by_graphs, "_LEAST_PIXELS", 40_000)
    torch.set_num_threads(3)
    for memory in (None, 1):
        np.testing.assert_allclose(Restorer(name, "cpu", memory=memory)(image), whole, atol=1e-5)


def test_only_the_shipped_file_itself_has_graphs():
    shutil.copy(shipped()["indoor"], "general.safetensors")
    assert derived(shipped()["general"]) == derived("general") is not None
    assert derived("general.safetensors") is None


def test_photos_and_video_are_restored_without_pytorch(program):
    program("ffmpeg")
    save("in/photo.jpg", hazed(photo()))
    ffmpeg(f"{PICTURE} -pix_fmt yuv420p in/clip.mp4")
    code = "import sys; sys.modules['torch'] = None; from foanet_plugin.cli import main; main()"
    weights = [word for name in NAMES for word in ("--weights", name)]
    for out, words in (("one", []), ("all", [*weights, "--device", "cpu"])):
        assert (
            "2 of 2" in run(sys.executable, "-c", code, "restore", "in", "-o", out, *words).stdout
        )


def test_onnx_runtime_is_told_to_report_nothing(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    code = "import foanet_plugin, os; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    assert run(sys.executable, "-c", code).stdout.strip() == "1"


def test_a_model_that_has_changed_since_loading_is_not_run_from_the_graph():
    model, image = MODELS.build(dict(type="RestorationModel", weights="indoor")), hazed(photo())
    assert np.array_equal(model.restorer(image), shipped_result := Restorer("indoor")(image))
    assert model.restorer.sources == ["indoor"]
    model.network.heads[0].bias.data += 1
    assert np.abs(model.eval().restorer(image) - shipped_result.astype(int)).mean() > 5
