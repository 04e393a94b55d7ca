import pickle
import sys
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from helpers import ROOT, hazed, photo, save
from nets import UNet

from foanet_plugin import Restorer
from foanet_plugin.errors import FoanetError, MediaError, WeightsError
from foanet_plugin.export import export_onnx
from foanet_plugin.media.images import read_picture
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
    graph = Restorer(path, memory=1 if weights == "general" else None)  # Maps are never tiled.
    np.testing.assert_allclose(graph(torch.tensor(batch)), expected, atol=2e-4)
    assert graph.task == Restorer(weights).task


@pytest.mark.parametrize("weights", ["general", "indoor"])
def test_a_fixed_size_runs_in_opencv(foanet, weights):
    foanet("export", weights, "-o", "model.onnx", "--size", "160x96")
    batch = hazed(photo(0, 160, 96)).transpose(2, 0, 1)[None] / np.float32(255)
    network = cv2.dnn.readNetFromONNX("model.onnx")
    network.setInput(np.ascontiguousarray(batch))
    np.testing.assert_allclose(network.forward(), Restorer(weights)(torch.tensor(batch)), atol=2e-4)


@pytest.mark.parametrize("size", [None, (48, 36)])
def test_a_file_for_frames_takes_and_gives_bytes(size):
    network, image = UNet(), hazed(photo())
    export_onnx(network, Path("model.onnx"), size, frames=True)
    session = onnxruntime.InferenceSession("model.onnx", providers=["CPUExecutionProvider"])
    (result,), expected = session.run(None, dict(image=image[None]))[0], Restorer(network)(image)
    assert result.dtype == np.uint8 and np.abs(result - expected.astype(int)).mean() < 0.01
    assert np.array_equal(Restorer("model.onnx")(image), result)


@pytest.mark.parametrize("size", ["0x4", "640", "99999x99999"])
def test_a_size_that_cannot_be_is_refused(foanet, size):
    assert size in foanet("export", "general", "-o", "m.onnx", "--size", size, fails=True).text


def test_anyones_network_is_exported_with_its_padding_and_statements():
    network = UNet(reach=UNet.REACH, task="denoise")
    export_onnx(network, Path("model.onnx"))
    session = onnxruntime.InferenceSession("model.onnx", providers=["CPUExecutionProvider"])
    for size in ((1, 1), (8, 16), (3, 50), (201, 190)):
        batch = torch.rand(1, 3, *size)
        expected = Restorer(network)(batch)
        np.testing.assert_allclose(
            session.run(None, dict(image=batch.numpy()))[0], expected, atol=1e-5
        )
    tiled = Restorer("model.onnx", memory=1)
    np.testing.assert_allclose(tiled(batch), expected, atol=1e-5)
    assert tiled.task == "denoise" and 50 < tiled.network.pixel_bytes < 500


def write_graph(shape, factor=0.5, kind="float"):
    """Another tool's file, which scales its input."""
    text = f"""<ir_version: 9, opset_import: ["" : 18]>
    scale ({kind}{shape} x) => ({kind}{shape} y) <float factor = {{{factor}}}>
    {{ alike = CastLike(factor, x) y = Mul(x, alike) }}"""
    onnx.save(onnx.parser.parse_model(text), "other.ONNX", format="protobuf")


@pytest.mark.parametrize(
    ("shape", "kind"),
    [("[n, 3, h, w]", "float16"), ("[1, 3, 20, 64]", "float"), ("[1, h, w, 3]", "float"),
     ("[1, 1, h, w]", "float")],
)  # fmt: skip
def test_other_peoples_graphs_restore_files(foanet, shape, kind):
    write_graph(shape, kind=kind)
    foanet("restore", save("in.png", photo() // 2 * 2), "-o", "out.png", "--weights", "other.ONNX")
    assert np.array_equal(read_picture(Path("out.png")).pixels, photo() // 2)
    assert np.array_equal(
        pickle.loads(pickle.dumps(Restorer("other.ONNX")))(photo() * 0), photo() * 0
    )


def test_a_graph_that_cannot_serve_is_named(foanet):
    write_graph("[1, 4, h, w]")
    with pytest.raises(WeightsError, match=r"other.ONNX takes .*\[1, 4,"):
        Restorer("other.ONNX")
    write_graph("[1, 3, h, w]", 255.0)
    with pytest.raises(MediaError, match=r"other.ONNX gives values up to 255"):
        Restorer("other.ONNX")(photo())
    assert "ONNX file" in foanet("publish", "other.ONNX", "-o", "w.safetensors", fails=True).text
    Path("other.ONNX").write_text("<html>Not found</html>")
    with pytest.raises(WeightsError, match=r"cannot open .*other.ONNX"):
        Restorer("other.ONNX")


class Drifting(torch.nn.Module):
    def forward(self, image):
        return image * (0.999 if torch.compiler.is_exporting() else 1)


def test_a_file_that_disagrees_is_not_written():
    with pytest.raises(FoanetError, match="differs from PyTorch"):
        export_onnx(Drifting(), Path("model.onnx"))
    assert not Path("model.onnx").exists()


def test_a_missing_extra_gives_its_install_command(foanet, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    assert 'pip install ".[onnx]"' in foanet("export", "general", "-o", "m.onnx", fails=True).text
