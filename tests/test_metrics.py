from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import photo
from safetensors.torch import save_file
from skimage import color, metrics
from torch.nn import functional

from foanet_plugin.metrics import Choices, Protocol
from foanet_plugin.metrics.measures import LPIPS
from foanet_plugin.metrics.protocol import USUAL
from foanet_plugin.weights import read_weights

GAUSSIAN = dict(gaussian_weights=True, use_sample_covariance=False)


@pytest.fixture(params=[(37, 23), (700, 401)])
def images(request):
    clean = photo(1, *request.param) / 255
    noise = np.random.default_rng(0).normal(0, 0.05, clean.shape)
    clean[:12, :12] = 1
    return (0.8 * clean + 0.1 + noise).clip(0, 1), clean


def ours(images, **protocol):
    return Protocol.of(Choices(**protocol).applied_to(USUAL)).score(
        *(image.astype(np.float32) for image in images)
    )


def their_ssim(a, b, **options):
    return metrics.structural_similarity(a, b, data_range=1, channel_axis=2, **options)


def test_the_default_protocol_matches_scikit_image(images):
    psnr = metrics.peak_signal_noise_ratio(*images, data_range=1)
    assert ours(images) == pytest.approx(
        dict(psnr=psnr, ssim=their_ssim(*images, **GAUSSIAN)), abs=1e-5
    )


def test_y_matches_scikit_image(images):
    luma = [color.rgb2ycbcr(image)[..., :1] / 255 for image in images]
    psnr = metrics.peak_signal_noise_ratio(*luma, data_range=1)
    expected = dict(psnr=psnr, ssim=their_ssim(*luma, **GAUSSIAN))
    assert ours(images, channels="y") == pytest.approx(expected, abs=1e-4)


def test_uniform_ssim_is_scikit_images_default(images):
    assert ours(images, ssim="uniform")["ssim"] == pytest.approx(their_ssim(*images), abs=1e-5)


def test_downsampled_ssim_matches_pytorchs_pooling(images):
    height, width, _ = images[0].shape
    factor = max(1, round(min(height, width) / 256))
    tensors = (torch.tensor(image).permute(2, 0, 1) for image in images)
    pooled = (
        functional.adaptive_avg_pool2d(x, (height // factor, width // factor)) for x in tensors
    )
    expected = their_ssim(*(x.permute(1, 2, 0).numpy() for x in pooled), **GAUSSIAN)
    assert ours(images, ssim="downsampled")["ssim"] == pytest.approx(expected, abs=1e-5)


def test_padded_ssim_matches_a_zero_padded_convolution(images):
    a, b = (torch.tensor(image).permute(2, 0, 1)[:, None] for image in images)
    bell = torch.exp(-(torch.arange(-5, 6).double() ** 2) / 4.5)
    window = (bell[:, None] * bell / bell.sum() ** 2)[None, None]
    ma, mb, aa, bb, ab = (
        functional.conv2d(x, window, padding=5) for x in (a, b, a * a, b * b, a * b)
    )
    luminance = (2 * ma * mb + 1e-4) / (ma**2 + mb**2 + 1e-4)
    expected = luminance * (2 * (ab - ma * mb) + 9e-4) / (aa + bb - ma**2 - mb**2 + 9e-4)
    assert ours(images, ssim="padded")["ssim"] == pytest.approx(expected.mean().item(), abs=1e-5)


def test_ciede2000_matches_scikit_image(images):
    rng = np.random.default_rng(0)
    for pair in (
        images,
        rng.random((2, 64, 64, 3)),
        (np.zeros((16, 16, 3)), rng.random((16, 16, 3))),
    ):
        expected = color.deltaE_ciede2000(*map(color.rgb2lab, pair)).mean()
        assert ours(pair, metrics=["ciede2000"])["ciede2000"] == pytest.approx(expected, abs=1e-3)


def test_a_border_is_left_out(images):
    inside = [image[4:-4, 4:-4] for image in images]
    psnr = metrics.peak_signal_noise_ratio(*inside, data_range=1)
    expected = dict(psnr=psnr, ssim=their_ssim(*inside, **GAUSSIAN))
    assert ours(images, crop_border=4) == pytest.approx(expected, abs=1e-5)


def test_identical_images_get_finite_top_scores(images):
    assert ours([images[1]] * 2, metrics=["ciede2000"]) == pytest.approx(
        dict(psnr=100, ssim=1, ciede2000=0), abs=1e-6
    )


def random_alexnet(folder):
    shapes = {
        0: (64, 3, 11),
        3: (192, 64, 5),
        6: (384, 192, 3),
        8: (256, 384, 3),
        10: (256, 256, 3),
    }
    alexnet = {
        f"features.{place}.{key}": value
        for place, (outputs, inputs, size) in shapes.items()
        for key, value in torch.nn.Conv2d(inputs, outputs, size).state_dict().items()
    }
    Path(folder).mkdir()
    save_file(alexnet, f"{folder}/model.safetensors")
    return folder


def test_lpips_grows_with_the_damage():
    # Its values are held to its authors' in tests/outside, which has an older PyTorch.
    lpips, clean = LPIPS(random_alexnet("alex")), np.float32(photo(1, 64, 64) / 255)
    same, mild, strong = (lpips(clean * (1 - veil) + veil, clean) for veil in (0, 0.1, 0.5))
    assert 0 == same < mild < strong


def test_best_weights_tell_one_backbones_scores_from_anothers(foanet, training):
    first, second = random_alexnet("first"), random_alexnet("second")
    seen = []
    for run, backbone in enumerate([first, first, second]):
        metrics = f"val_evaluator=[dict(type=LPIPS, backbone={backbone})]"
        foanet(*training(f"run{run}", 1, metrics, "train_cfg.val_interval=1"))
        seen.append(read_weights(Path(f"run{run}/best.safetensors")).card["val_input"])
    assert seen[0] == seen[1] != pytest.approx(seen[2], rel=1e-5)
