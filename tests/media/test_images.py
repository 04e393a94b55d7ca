import io
import os
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from helpers import hazed, photo, save
from PIL import Image, ImageCms, ImageOps
from skimage.color import rgb2lab

from foanet_plugin.errors import MediaError
from foanet_plugin.media.images import image_size, read_picture
from foanet_plugin.media.pixels import convert, to_rgb

RGB = hazed(photo())
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def unchanged(foanet, source, target):
    foanet("restore", source, "-o", target, "--strength", 0)
    return Path(target)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", [1, 3, 5, 6])
def test_orientation_and_metadata_survive(foanet, suffix, orientation):
    exif = Image.Exif()
    exif.update({0x0112: orientation, 0x010F: "Maker"})
    Image.fromarray(RGB).save(f"in.{suffix}", exif=exif, icc_profile=PROFILE)
    with (
        Image.open(f"in.{suffix}") as before,
        Image.open(unchanged(foanet, f"in.{suffix}", f"out.{suffix}")) as after,
    ):
        assert after.info["icc_profile"] == PROFILE
        assert after.getexif()[0x010F] == "Maker"
        expected = np.asarray(ImageOps.exif_transpose(before))
        assert image_size(Path(f"in.{suffix}")) == expected.shape[:2]
        assert cv2.PSNR(np.asarray(ImageOps.exif_transpose(after)), expected) > 35


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_16_bits_and_alpha_survive(foanet, channels, suffix):
    pixels = np.random.default_rng(0).integers(0, 65536, (9, 7, channels), np.uint16)
    kind = dict(
        photometric="rgb" if channels > 2 else "minisblack",
        extrasamples=["unassalpha"] * (1 - channels % 2),
    )
    tifffile.imwrite("in.tif", pixels.squeeze(), **kind)
    result = unchanged(foanet, unchanged(foanet, "in.tif", f"mid.{suffix}"), "out.tif")
    assert np.array_equal(tifffile.imread(result), pixels.squeeze())


@pytest.mark.parametrize("suffix", ["jpg", "webp", "bmp"])
def test_16_bits_are_scaled_where_they_do_not_fit(foanet, suffix):
    save("in.png", convert(RGB, np.uint16))
    assert cv2.PSNR(np.asarray(Image.open(unchanged(foanet, "in.png", f"out.{suffix}"))), RGB) > 35


@pytest.mark.parametrize(
    ("mode", "form"),
    [("P", "PNG"), ("P", "BMP"), ("1", "BMP"), ("L", "BMP"), ("RGB", "BMP"), ("L", "JPEG"), ("CMYK", "JPEG"), ("CMYK", "TIFF")],
)  # fmt: skip
def test_a_file_is_read_by_its_content(mode, form):
    image = Image.fromarray(RGB).convert(mode)
    image.save("wrong.PNG", form, progressive=True)
    found = to_rgb(read_picture(Path("wrong.PNG")).pixels)
    assert cv2.PSNR(found.copy(), np.asarray(image.convert("RGB"))) > (20 if mode == "CMYK" else 35)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "bmp"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_truncated_file_is_named(suffix, share):
    path = Path(save(f"cut.{suffix}", photo(0, 300, 200)))
    os.truncate(path, int(path.stat().st_size * share))
    with pytest.raises(MediaError, match=f"Cannot read cut.{suffix}"):
        read_picture(path)


def test_an_image_above_the_limit_is_refused_from_its_header():
    data = bytearray(Path(save("big.png", RGB)).read_bytes())
    data[16:24] = struct.pack(">II", 20_000, 13_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    Path("big.png").write_bytes(data)
    with pytest.raises(MediaError, match="20000x13000, above the limit"):
        read_picture(Path("big.png"))


@pytest.mark.parametrize("form", ["TIFF", "PNG", "WEBP", "MPO", "AVIF", "GIF"])
def test_frames_are_not_dropped_silently(form):
    second = Image.fromarray(photo(1))
    second = second.resize((20, 30)) if form == "TIFF" else second.convert("L")
    Image.fromarray(RGB).save("two", form, save_all=True, append_images=[second])
    with pytest.raises(MediaError, match="two holds several pages"):
        read_picture(Path("two"))


def test_a_tiffs_preview_is_no_page_but_its_mask_is_not_dropped(foanet):
    for name, extra in [("preview", dict(data=RGB[::2, ::2], subfiletype=1)), ("mask", dict(data=RGB[..., 0] > 150, subfiletype=4, photometric="mask"))]:  # fmt: skip
        tifffile.imwrite(f"{name}.tif", RGB)
        tifffile.imwrite(f"{name}.tif", append=True, **extra)
    text = foanet("restore", "preview.tif", "mask.tif", "-o", "out", fails=True).text
    assert "a preview or other smaller picture, from preview.tif" in text
    assert "mask.tif keeps its transparency on a separate page" in text


def jpeg(**options):
    buffer = io.BytesIO()
    Image.fromarray(photo(0, 320, 240)).save(buffer, "JPEG", quality=95, **options)
    return buffer.getvalue()


JPEGS = [dict(), dict(subsampling=0), dict(progressive=True), dict(restart_marker_rows=1)]


@pytest.mark.parametrize("options", JPEGS)
@pytest.mark.parametrize("hole", [(0.5, 1), (0.4, 0.6), (0.99, 1)])
def test_a_jpeg_with_a_hole_is_refused(options, hole):
    data = jpeg(**options)
    start, end = (int((len(data) - 2) * share) for share in hole)
    Path("hole.jpg").write_bytes(data[:start] + data[end:])
    with pytest.raises(MediaError, match=r"hole\.jpg: it is damaged"):
        read_picture(Path("hole.jpg"))


@pytest.mark.parametrize("options", JPEGS)
def test_a_whole_jpeg_with_stray_bytes_is_read(options):
    data = jpeg(**options)
    untidy = data.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1)[:-2] + bytes(40) + data[-2:]
    Path("tidy.jpg").write_bytes(data)
    Path("untidy.jpg").write_bytes(untidy)
    assert np.array_equal(*(read_picture(Path(f"{x}.jpg")).pixels for x in ("tidy", "untidy")))


@pytest.mark.parametrize("bits", [8, 16])
def test_lab_becomes_srgb(bits):
    lab = rgb2lab(RGB) * ((2**bits - 1) / 100, 2 ** (bits - 8), 2 ** (bits - 8))
    stored = np.rint(lab).astype(int).astype(f"uint{bits}")
    tifffile.imwrite("lab.tif", stored, photometric="cielab", extratags=[(274, "H", 1, 6)])
    found = convert(read_picture(Path("lab.tif")).pixels, np.uint8)
    assert image_size(Path("lab.tif")) == found.shape[:2]
    assert cv2.PSNR(found, np.rot90(RGB, -1).copy()) > 35


@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (-np.inf, "NaN"), (255, "floats from"), (-1, "floats from")])  # fmt: skip
def test_floats_that_are_no_picture_are_refused_by_every_command(foanet, value, message):
    floats = convert(RGB, np.float32)
    floats[3, 4, 1] = value
    tifffile.imwrite("bad.tif", floats, photometric="rgb")
    for words in (["score", "bad.tif", save("truth.png", RGB)], ["restore", "bad.tif", "-o", "o"]):
        assert f"bad.tif holds {message}" in foanet(*words, fails=True).text


def test_transparency_is_laid_on_white_only_when_the_user_names_the_format(foanet):
    Image.fromarray(np.dstack([RGB, 0 * RGB[..., 0]])).save("clear.jpg", "PNG")
    assert "has transparency" in foanet("restore", "clear.jpg", "-o", "out", fails=True).text
    assert "Not carried over: transparency" in foanet("restore", "clear.jpg", "-o", "x.jpg").text
    assert np.asarray(Image.open("x.jpg")).min() == 255


def test_real_files_of_every_kind(foanet, real_data):
    folder = real_data / "formats"
    foanet("restore", folder, "-o", "out", "--strength", 0)
    for path in folder.rglob("*.png"):
        expected = cv2.imread(str(path), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
        found = cv2.imread(
            f"out/{path.relative_to(folder)}", cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
        )
        assert found.dtype == expected.dtype and np.array_equal(found, expected), path
    turned = [cv2.imread(f"out/exif/Landscape_{n}.jpg") for n in (1, 3, 6)]
    assert all(cv2.PSNR(turned[0], other) > 20 for other in turned[1:])
