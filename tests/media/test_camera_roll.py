"""The formats that are read but not written: HEIC, AVIF and raw."""

import io
import os
import struct
import sys
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
import pyvips
import tifffile
from helpers import hazed, photo, save
from PIL import Image, ImageOps

from foanet_plugin.errors import MediaError
from foanet_plugin.media import raw
from foanet_plugin.media.images import image_size, read_picture, write_picture
from foanet_plugin.media.pixels import convert

RGB = hazed(photo(0, 96, 64))


def box(kind, *parts, version=None):
    data = (b"" if version is None else bytes([version, 0, 0, 0])) + b"".join(parts)
    return struct.pack(">L", len(data) + 8) + kind + data


def write_heic(path, form="yuv420p", colours=(1, 13), exif=None):
    """One HEVC frame, turned a quarter clockwise by its container, as an upright phone saves it."""
    buffer = io.BytesIO()
    with av.open(buffer, "w", "mp4") as writer:
        options = {"crf": "5", "x265-params": "log-level=none:pools=none"}
        stream = writer.add_stream("libx265", 1, options, width=96, height=64, pix_fmt=form)
        writer.mux([*stream.encode(av.VideoFrame.from_ndarray(RGB)), *stream.encode(None)])
    with av.open(io.BytesIO(buffer.getvalue())) as reader:
        setup = reader.streams.video[0].codec_context.extradata
        items = [(b"hvc1", bytes(next(reader.demux())))]
    items += [(b"Exif", struct.pack(">L", 6) + exif.tobytes())] if exif else []
    properties = [
        box(b"hvcC", setup),
        box(b"ispe", struct.pack(">LL", 96, 64), version=0),
        box(b"colr", b"nclx", struct.pack(">HHHB", *colours, 6, 0)),
        box(b"irot", b"\3"),
    ]

    def head(start):
        places, entries = b"", []
        for number, (kind, data) in enumerate(items, 1):
            places += struct.pack(">HHHLL", number, 0, 1, start, len(data))
            entries.append(box(b"infe", struct.pack(">HH4sx", number, 0, kind), version=2))
            start += len(data)
        return box(b"ftyp", b"heic\0\0\0\0mif1heic") + box(
            b"meta",
            box(b"hdlr", bytes(4), b"pict", bytes(13), version=0),
            box(b"pitm", b"\0\1", version=0),
            box(b"iloc", struct.pack(">BBH", 0x44, 0, len(items)), places, version=0),
            box(b"iinf", struct.pack(">H", len(items)), *entries, version=0),
            box(b"iref", *[box(b"cdsc", struct.pack(">HHH", 2, 1, 1))] * bool(exif), version=0),
            box(b"iprp", box(b"ipco", *properties), box(b"ipma", struct.pack(">LHB4B", 1, 1, 4, 0x81, 2, 3, 0x84), version=0)),
            version=0,
        )  # fmt: skip

    Path(path).write_bytes(head(len(head(0)) + 8) + box(b"mdat", *(data for _, data in items)))


def write_dng(path):
    """A small preview first, then the sensor's values, lying on their side."""
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (50708, "s", 0, "Cam"), (271, "s", 0, "Maker"), (274, "H", 1, 6)]  # fmt: skip
    with tifffile.TiffWriter(path) as file:
        file.write(RGB[::8, ::8], subfiletype=1, subifds=1, extratags=tags, metadata=None)
        pattern = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
        sensor = convert(RGB[..., 1], np.uint16)
        file.write(sensor, photometric="cfa", extratags=pattern, metadata=None)


def turned_exif():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "Maker"})
    return exif


@pytest.mark.parametrize("name", ["a.HEIC", "a.avif"])
def test_a_phones_photo_is_turned_once_and_keeps_its_exif(foanet, name):
    if name == "a.avif":
        Image.fromarray(RGB).save(name, exif=turned_exif(), quality=95, speed=10)
    else:
        write_heic(name, exif=turned_exif())
    foanet("restore", name, "-o", "out", "--strength", 0)
    with Image.open(f"out/{name}.jpg") as result:
        assert result.getexif()[0x010F] == "Maker" and image_size(Path(name)) == (96, 64)
        shown = np.asarray(ImageOps.exif_transpose(result))
        assert cv2.PSNR(shown, np.rot90(RGB, -1).copy()) > 32


def test_hdr_keeps_its_depth_and_its_colour_space(foanet):
    write_heic("a.hif", "yuv420p10le", colours=(9, 16))
    foanet("restore", "a.hif", "-o", "out", "--strength", 0)
    found = cv2.imread("out/a.hif.png", cv2.IMREAD_UNCHANGED)[..., ::-1]
    assert found.dtype == np.uint16 and b"cICP\x09\x10" in Path("out/a.hif.png").read_bytes()
    assert cv2.PSNR(convert(found, np.uint8), np.rot90(RGB, -1).copy()) > 32


def test_alpha_is_kept_and_stays_opaque_in_ten_bits(foanet):
    alpha = np.full((64, 96), 65535, np.uint16)
    alpha[:32] = 0
    image = pyvips.Image.new_from_array(np.dstack([convert(RGB, np.uint16), alpha]))
    image.copy(interpretation="rgb16").heifsave("a.avif", bitdepth=10, lossless=True, effort=0)
    foanet("restore", "a.avif", "-o", "out")
    assert np.array_equal(cv2.imread("out/a.avif.png", cv2.IMREAD_UNCHANGED)[..., 3], alpha)


@pytest.mark.parametrize(("name", "write"), [("a.heic", write_heic), ("a.dng", write_dng)])
@pytest.mark.parametrize("share", [0.02, 0.8])
def test_a_truncated_file_is_named(name, write, share):
    write(name)
    os.truncate(name, int(os.path.getsize(name) * share))
    with pytest.raises(MediaError, match=f"Cannot read .*{name}"):
        read_picture(Path(name))


def test_a_garbled_list_of_items_is_named():
    write_heic("a.heic", exif=turned_exif())
    Path("a.heic").write_bytes(Path("a.heic").read_bytes().replace(b"Exif", b"Exi\xff", 1))
    with pytest.raises(MediaError, match=r"a\.heic: its list of items is damaged"):
        read_picture(Path("a.heic"))


@pytest.mark.parametrize(("name", "result"), [("a.DNG", "a.DNG.tif"), ("a.tif", "a.tif")])
def test_a_raw_file_is_developed_and_its_preview_passed_over(foanet, name, result):
    write_dng(name)
    foanet("restore", name, "-o", "out")
    with tifffile.TiffFile(f"out/{result}") as file:
        page = file.pages[0]
        assert (page.shape, page.dtype) == ((96, 64, 3), np.uint16)
        assert (page.tags[271].value, page.tags[274].value) == ("Maker", 1)
        assert 50706 not in page.tags


def test_a_raw_file_that_is_no_tiff_takes_its_previews_exif(monkeypatch):
    Path("a.raf").write_bytes(b"FUJIFILMCCD-RAW ")
    Image.fromarray(RGB).save("preview.jpg", exif=turned_exif())
    stand_ins = dict(raw_size=(64, 96), develop=RGB, preview=Path("preview.jpg").read_bytes())
    for name, value in stand_ins.items():
        monkeypatch.setattr(raw, name, lambda _, value=value: value)
    write_picture(Path("out.jpg"), read_picture(Path("a.raf")))
    assert dict(Image.open("out.jpg").getexif()) == {0x0112: 1, 0x010F: "Maker"}


def test_without_the_extra_a_raw_file_gets_the_remedy(foanet, monkeypatch):
    monkeypatch.setitem(sys.modules, "rawpy", None)
    save("in/a.jpg", RGB)
    write_dng("in/a.dng")
    assert '1 .dng. Raw files need: pip install ".[raw]"' in foanet("restore", "in", "-o", "a").text
    text = foanet("restore", "in/a.dng", "-o", "b.jpg", fails=True).text
    assert "in/a.dng is a raw file" in text and ".[raw]" in text


def test_an_added_extension_never_collides(foanet):
    names = ["a.jpg", "a.jfif", "a.heic.JPG", "a.heic.jpg.jpg/b.png"]
    for name in names:
        save(f"in/{name}", photo())
    write_heic("in/a.heic")
    assert "Restored 5 of 5" in foanet("restore", "in", "-o", "out").text
    assert all(Image.open(f"out/{name}").size == (48, 36) for name in names)
    assert Image.open("out/a.heic.jpg.jpg.jpg").size == (64, 96)
