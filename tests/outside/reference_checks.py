"""LPIPS against its authors' package, and NIQE against MMagic's. Run by `make test-mmagic`."""

from importlib import import_module
from pathlib import Path

import lpips
import numpy as np
import pytest
import torch
from helpers import hazed, photo
from safetensors.torch import load_file, save_file
from skimage import color, data

from foanet_plugin.metrics import learned, measures
from foanet_plugin.registry import import_mmagic


def both(reference, backbone, width, height):
    images = [
        np.float32(x / 255) for x in (hazed(photo(1, width, height)), photo(1, width, height))
    ]
    with torch.no_grad():
        theirs = reference(
            *(torch.tensor(x).permute(2, 0, 1)[None] for x in images), normalize=True
        )
    return measures.LPIPS(backbone)(*images), theirs.item()


def backbone_of(reference):
    state = reference.net.state_dict()
    return {f"features.{key.partition('.')[2]}": value for key, value in state.items()}


@pytest.mark.parametrize("kind", ["vgg", "alex"])
def test_lpips_on_a_backbone_from_a_folder(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(learned, "_TILE", 128)
    reference = lpips.LPIPS(net=kind, pnet_rand=True)
    save_file(backbone_of(reference), tmp_path / "model.safetensors")
    ours, theirs = both(reference, str(tmp_path), 301, 37)
    assert ours == pytest.approx(theirs, rel=1e-4)


def test_lpips_on_the_default_backbone(real_data):
    from huggingface_hub import hf_hub_download

    reference, name = lpips.LPIPS(net="vgg", pnet_rand=True), measures.LPIPS().backbone
    pretrained = load_file(hf_hub_download(name, "model.safetensors"))
    for key, tensor in backbone_of(reference).items():
        tensor.copy_(pretrained[key])
    ours, theirs = both(reference, name, 90, 70)
    assert ours == pytest.approx(theirs, abs=1e-5)


def test_niqe_matches_mmagics():
    """In float64, as its authors' code is. MMagic's float32 differs where an image is flat."""
    import_mmagic()
    theirs = import_module("mmagic.evaluation.metrics.niqe")

    model = np.load(Path(theirs.__file__).with_name("niqe_pris_params.npz"))
    for name, border in (("astronaut", 0), ("coffee", 4), ("chelsea", 0)):
        pixels = getattr(data, name)()
        luma = color.rgb2ycbcr(pixels)[border : -border or None, border : -border or None, 0]
        expected = float(theirs.niqe_core(luma.round(), **model))
        image = np.float32(pixels / 255)
        found = measures.NIQE(crop_border=border)(image, image)
        assert found == pytest.approx(expected, abs=5e-3)
