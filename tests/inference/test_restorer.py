import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch
from helpers import hazed, photo, run
from nets import UNet
from PIL import Image, ImageOps
from skimage import data

from foanet_plugin import Restorer
from foanet_plugin.errors import FoanetError, MediaError
from foanet_plugin.inference import Steadier
from foanet_plugin.media.images import read_picture
from foanet_plugin.media.pixels import convert
from foanet_plugin.networks import FOANet

HAZY = hazed(photo())


@pytest.fixture(params=["general", "paper"])
def restorer(request):
    return Restorer("general" if request.param == "general" else FOANet(16, 2))


def psnr(a, b):
    return cv2.PSNR(np.ascontiguousarray(a), np.ascontiguousarray(b))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", ">u2", "float16", "float32", "float64"])
@pytest.mark.parametrize("channels", [0, [0], [0, 1], [0, 1, 2], [0, 1, 2, 0]])
def test_arrays_come_back_in_their_own_form(restorer, dtype, channels):
    image = convert(HAZY[..., channels], dtype)
    before, result = image.copy(), restorer(image)
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
    assert np.array_equal(image, before) and not np.array_equal(result, image)
    expected = restorer(convert(image, np.float32))
    assert np.abs(convert(result, np.float32) - expected).max() <= 1 / 255
    if np.size(channels) in (2, 4):
        assert np.array_equal(result[..., -1], image[..., -1])


@pytest.mark.parametrize("size", [(1, 1), (3, 500), (333, 217), (192, 192)])
def test_the_result_is_the_networks(restorer, size):
    image = hazed(photo(0, *size)).astype(np.float32) / 255
    expected = restorer.network(torch.tensor(image).permute(2, 0, 1)[None]).clamp(0, 1)
    np.testing.assert_allclose(restorer(image), expected[0].permute(1, 2, 0).detach(), atol=2e-4)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "CMYK", "I;16"])
def test_pil_images_keep_their_mode(restorer, mode):
    deep = Image.fromarray(convert(HAZY[..., 0], np.uint16))
    image = deep if mode == "I;16" else Image.fromarray(HAZY).convert(mode)
    result = restorer(image)
    assert (result.mode, result.size) == (mode, image.size) and result.tobytes() != image.tobytes()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_pil_image_is_restored_upright(orientation):
    image, restorer = Image.fromarray(HAZY), Restorer()
    image.getexif()[0x0112] = orientation
    image.save("turned.png", exif=image.getexif())
    with Image.open("turned.png") as turned:
        expected = restorer(np.asarray(ImageOps.exif_transpose(turned)))
        assert np.array_equal(ImageOps.exif_transpose(restorer(turned)), expected)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.bfloat16])
def test_tensors_come_back_in_their_own_form(restorer, dtype):
    batch = torch.tensor(np.stack([HAZY, photo(1)])).permute(0, 3, 1, 2)
    batch = batch if dtype == torch.uint8 else (batch / 255).to(dtype)
    result = restorer(batch)
    assert (result.shape, result.dtype) == (batch.shape, dtype)
    assert torch.equal(result[1], restorer(batch[1]))
    stages = restorer.trace(batch)
    assert stages.attention.shape == (2, len(stages.images), len(stages.operations))
    assert (stages.images[-1].float() - result.float()).abs().max() <= (
        1 if dtype == torch.uint8 else 0.01
    )


@pytest.mark.parametrize(
    "image",
    ["photo.jpg", HAZY.astype(float), HAZY.astype(int), HAZY.T, HAZY[:0], np.full((2, 2), np.nan),
     np.broadcast_to(np.uint8(0), (20_000, 20_000))],
    ids=range(7),
)  # fmt: skip
def test_bad_input_is_refused(image):
    with pytest.raises(MediaError):
        Restorer()(image)


@pytest.mark.parametrize("weights", ["general", "dark_channel", "banded", "tiled"])
def test_pixels_under_zero_alpha_play_no_part(weights):
    restorer = Restorer(dict(banded=FOANet(16, 1), tiled=UNet()).get(weights, weights), memory=1)
    picture = hazed(photo(0, 150, 130))
    framed = np.pad(
        np.dstack([picture, np.full((130, 150), 1, np.uint8)]), [(3, 9), (20, 0), (0, 0)]
    )
    assert np.array_equal(restorer(framed)[3:-9, 20:, :3], restorer(picture))
    framed[40:90, 60:100] = framed[::7, ::5] = 0
    hidden, found = framed[..., 3] == 0, []
    for colour in (0, 255):
        framed[hidden, :3] = colour
        found.append(restorer(framed))
        assert np.array_equal(found[-1][hidden], framed[hidden])
    assert np.array_equal(found[0][~hidden], found[1][~hidden])
    tensor = restorer(torch.tensor(framed).permute(2, 0, 1)).permute(1, 2, 0).numpy()
    assert np.abs(tensor.astype(int) - found[1]).max() <= 1
    framed[..., 3] = 0
    assert np.array_equal(restorer(framed), framed)


def test_a_round_cut_out_is_restored_much_as_the_whole_picture_is():
    image, restorer = hazed(data.astronaut()), Restorer()
    shown = np.hypot(*np.ogrid[-256:256, -256:256]) < 256
    cut = np.dstack([image, 255 * shown]).astype(np.uint8) * shown[..., None]
    assert psnr(restorer(cut)[shown][:, :3], restorer(image)[shown]) > 27


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_the_steps_that_a_gpu_takes_agree_with_the_kernels(dtype):
    strategy, image = Restorer(device="cpu")._loaded.strategy, convert(HAZY, dtype)
    with torch.no_grad():
        ways = strategy.with_operators, strategy.restore
        ours, kernels = (way(image, 0.8, Steadier()) for way in ways)
        assert np.array_equal(ours, strategy.with_operators(image, 0.8, None))
    assert ours.dtype == dtype
    np.testing.assert_allclose(ours, kernels, atol=dict(uint8=1, uint16=13, float32=2e-4)[dtype])


def test_threads_share_a_large_frame_without_changing_it():
    image, restorer = hazed(photo(0, 1400, 700)), Restorer()
    expected = restorer(image)
    torch.set_num_threads(3)
    assert np.array_equal(restorer(image), expected)


def test_a_tensor_is_never_turned_into_an_array(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "numpy", None)
    batch = torch.rand(2, 3, 9, 9)
    assert torch.equal(Restorer(torch.nn.Identity())(batch), batch)


def test_a_non_finite_result_is_an_error(restorer):
    next(restorer.network.parameters()).data.fill_(torch.nan)
    with pytest.raises(MediaError, match="not finite"):
        Restorer(restorer.network)(HAZY)


def test_strength_scales_the_change(restorer):
    image = convert(HAZY, np.float32)
    assert np.array_equal(restorer(HAZY, strength=0), HAZY)
    half, full = (restorer(image, strength=s) - image for s in (0.2, 0.4))
    np.testing.assert_allclose(2 * half, full, atol=1e-5)
    with pytest.raises(FoanetError, match="from 0 to 2"):
        restorer(image, strength=3)


def test_threads_get_the_results_they_would_alone(restorer):
    images = [hazed(photo(n, 40 + 9 * n)) for n in range(12)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(restorer, images))
    assert all(
        np.abs(a - restorer(b).astype(int)).max() <= 1
        for a, b in zip(together, images, strict=True)
    )


def test_a_forked_data_worker_can_restore(restorer):
    torch.set_num_threads(2)
    expected = restorer(HAZY)
    loader = torch.utils.data.DataLoader(
        [HAZY],
        None,
        num_workers=1,
        collate_fn=restorer,
        multiprocessing_context="fork",
        timeout=120,
    )
    assert np.abs(next(iter(loader)) - expected.astype(int)).max() <= 1


def test_bands_give_the_whole_images_result():
    network, image = FOANet(16, 4), convert(photo(0, 130, 141), np.float32)
    image[:50] *= 0.2
    with torch.no_grad():
        network.block.attention[2].weight.mul_(50)  # So that a wrong mean would show.
    whole, banded = Restorer(network), Restorer(network, memory=1)
    expected, heights = whole(image), []
    network.backbone.register_forward_hook(lambda _, given, __: heights.append(given[0].shape[2]))
    np.testing.assert_allclose(banded(image), expected, atol=1e-5)
    assert max(heights) < 100
    np.testing.assert_allclose(
        banded.trace(image).attention, whole.trace(image).attention, atol=1e-5
    )


def test_bands_keep_their_filtered_features_as_far_as_the_budget_goes(monkeypatch):
    network, image = FOANet(16, 2), convert(photo(0, 200, 400), np.float32)
    expected, terms, kept = Restorer(network)(image), network.block.terms, []
    monkeypatch.setattr(network.block, "terms", lambda x: kept.append(terms(x)) or kept[-1])
    np.testing.assert_allclose(Restorer(network, memory=4e7)(image), expected, atol=1e-5)
    assert 1.5e7 < sum(each.images.nbytes for each in kept) < 4e7 - 128 * 200 * 400


def test_the_default_model_clears_haze_and_leaves_clear_photographs_alone():
    restorer, photographs = Restorer(), [data.astronaut(), data.coffee(), data.chelsea()]
    assert np.mean([psnr(restorer(clean), clean) for clean in photographs]) > 30
    assert all(psnr(restorer(hazed(x)), x) > psnr(hazed(x), x) + 6 for x in photographs)


def test_a_scene_gets_the_same_look_at_any_resolution():
    large = hazed(cv2.resize(data.coffee(), (4200, 2800), interpolation=cv2.INTER_CUBIC))
    small, result = (
        cv2.resize(x, (600, 400), interpolation=cv2.INTER_AREA) for x in (large, Restorer()(large))
    )
    assert psnr(Restorer()(small), result) > 38


@pytest.mark.parametrize(
    ("recipe", "name", "least"),
    [("its", "indoor", 28), ("its", "general", 22), ("ots", "general", 26)],
)
def test_shipped_models_hold_their_sots_scores(foanet, real_data, recipe, name, least):
    text = foanet("test", f"foanet_{recipe}", name, "--data-root", real_data).text
    assert float(text.split("restored")[1].split()[0]) > least


def test_real_haze_gains_local_contrast_and_keeps_its_sky(real_data):
    for path in (real_data / "real-haze").iterdir():
        image = read_picture(path).pixels
        result, top = Restorer()(image), np.s_[: len(image) // 16]
        before, after = (np.diff(x.astype(float), axis=1) for x in (image, result))
        assert np.abs(after).mean() > 1.05 * np.abs(before).mean(), path
        kept = 0.7 if path.stem == "pumpkins" else 0.75  # Its top is mist over a field.
        assert result[top].mean() > kept * image[top].mean(), path


def test_restoring_imports_neither_the_runner_nor_lmdb():
    code = (
        "import sys, numpy; from foanet_plugin import Restorer; Restorer()(numpy.zeros((2, 2), 'B'));"
        "assert not {'mmengine.runner', 'lmdb', 'mmagic'} & set(sys.modules)"
    )
    assert run(sys.executable, "-c", code).returncode == 0
