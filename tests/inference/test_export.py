import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from helpers import ROOT, hazed, photo

from foanet_plugin import Restorer
from foanet_plugin.errors import FoanetError
from foanet_plugin.export import export_onnx
from foanet_plugin.networks import FOANet
from foanet_plugin.weights import Weights, write_weights


@pytest.mark.parametrize("weights", ["general", "paper.safetensors"])
def test_one_file_serves_every_batch_and_size(foanet, weights):
    network = dict(type="FOANet", channels=16, stages=2)
    write_weights(Path("paper.safetensors"), Weights("", FOANet(16, 2).state_dict(), network))
    foanet("export", weights, "-o", "out/model.onnx")
    (path,) = Path("out").iterdir()
    assert str(ROOT).encode() not in path.read_bytes()
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    for count, size in ((1, (1, 1)), (3, (75, 20)), (1, (192, 192)), (1, (640, 480))):
        images = np.stack([hazed(photo(n, *size)) for n in range(count)]).transpose(0, 3, 1, 2)
        batch = images.astype(np.float32) / 255
        expected = Restorer(weights)(torch.tensor(batch))
        np.testing.assert_allclose(session.run(None, dict(image=batch))[0], expected, atol=2e-4)


class Drifting(torch.nn.Module):
    def forward(self, image):
        return image * (0.999 if torch.compiler.is_exporting() else 1)


def test_a_file_that_disagrees_is_not_written():
    with pytest.raises(FoanetError, match="differs from PyTorch"):
        export_onnx(Drifting(), Path("model.onnx"))
    assert not Path("model.onnx").exists()


def test_a_missing_extra_gives_its_install_command(foanet, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert 'pip install ".[onnx]"' in foanet("export", "general", "-o", "m.onnx", fails=True).text
