"""What goes with a picture. Pillow and tifffile write the inputs and read the results."""

import io
import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from helpers import hazed, photo
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, IptcImagePlugin, PngImagePlugin

from foanet_plugin.errors import MediaError
from foanet_plugin.media.images import read_picture, write_picture

RGB = hazed(photo())
IMAGE = Image.fromarray(RGB)
IPTC = b"\x1c\x02\x19\x00\x03fog"
TITLE = '<dc:title xmlns:dc="http://purl.org/dc/elements/1.1/">Brücke</dc:title>'


def xmp(attributes="", elements=""):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f"<rdf:Description {attributes}>{TITLE}{elements}</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def jpeg(image=IMAGE, form="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, form, **options)
    return buffer.getvalue()


def segment(marker, data):
    return bytes([0xFF, marker]) + struct.pack(">H", len(data) + 2) + data


def photoshop(*resources):
    blocks = (b"8BIM" + struct.pack(">HHL", n, 0, len(x)) + x + bytes(len(x) % 2) for n, x in resources)  # fmt: skip
    return segment(0xED, b"Photoshop 3.0\0" + b"".join(blocks))


def camera_exif(endian=">", orientation=1):
    exif = Image.Exif()
    exif.endian = endian
    exif.update({0x0112: orientation, 0x010F: "Maker"})
    exif[0x8769] = {0x9003: "2020:01:02 03:04:05", 0x829A: 0.004, 0x927C: b"Notes\0\1\2", 0xA002: 48, 0xA003: 36, 0xBEEF: 7}  # fmt: skip
    exif[0x8769][0x9286] = b"UNICODE\0" + "霧".encode("utf-16-be" if endian == ">" else "utf-16-le")
    exif[0x8825] = {1: "N", 2: (48.0, 51.0, 30.25)}
    return exif.tobytes()


def copy(source, target):
    return write_picture(Path(target), read_picture(Path(source)))


def test_exif_xmp_and_a_makers_segments_are_copied_byte_for_byte():
    extra = segment(0xE4, b"Private\0\1") + photoshop((0x404, IPTC))
    IMAGE.save("in.jpg", exif=camera_exif(), xmp=xmp(), comment="Hi", extra=extra, dpi=(300, 150))
    assert copy("in.jpg", "out.jfif") == []
    assert sorted(Image.open("out.jfif").applist) == sorted(Image.open("in.jpg").applist)


@pytest.mark.parametrize("endian", "<>")
@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_metadata_crosses_between_formats(suffix, endian):
    IMAGE.save("in.jpg", exif=camera_exif(endian), xmp=xmp(), extra=photoshop((0x404, IPTC)))
    lost = copy("in.jpg", f"mid.{suffix}") + copy(f"mid.{suffix}", "out.jpg")
    assert lost == dict(png=[], tif=["the camera maker's notes"], webp=["IPTC"])[suffix]
    for name in (f"mid.{suffix}", "out.jpg"):
        with Image.open(name) as image:
            exif = image.getexif()
            assert exif[0x010F] == "Maker" and exif.get_ifd(0x8825)[2] == (48, 51, 30.25)
            assert exif.get_ifd(0x8769).items() >= {0x829A: 0.004, 0xBEEF: 7}.items()
            order = "utf-16-be" if exif.endian == ">" else "utf-16-le"
            assert exif.get_ifd(0x8769)[0x9286][8:].decode(order) == "霧"
            assert image.info["xmp"] == xmp()
            if image.format in ("JPEG", "TIFF") and suffix != "webp":
                assert IptcImagePlugin.getiptcinfo(image) == {(2, 25): b"fog"}


def test_what_a_format_cannot_hold_is_named():
    IMAGE.save("in.webp", exif=camera_exif(), xmp=xmp(elements=" " * 70_000))
    assert copy("in.webp", "out.jpg") == ["XMP"] and copy("in.webp", "out.bmp") == ["EXIF", "XMP"]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_a_turned_picture_has_one_orientation_and_no_old_thumbnail(suffix):
    old = jpeg(IMAGE.resize((8, 6)))
    block = bytearray(camera_exif(">", 6)[6:])
    struct.pack_into(">L", block, 10 + 12 * block[9], len(block))  # Where the next directory is.
    block += struct.pack(">H" + 2 * "HHLL" + "L", 2, 513, 4, 1, len(block) + 30, 514, 4, 1, len(old), 0)  # fmt: skip
    packet = xmp('xmlns:t="http://ns.adobe.com/tiff/1.0/" t:Orientation="6"')
    IMAGE.save("in.jpg", exif=b"Exif\0\0" + block + old, xmp=packet, extra=photoshop((0x40C, old)))
    assert Image.open("in.jpg").getexif().get_ifd(ExifTags.IFD.IFD1)
    assert copy("in.jpg", f"out.{suffix}") == ["the camera maker's notes"] * (suffix == "tif")
    with Image.open(f"out.{suffix}") as image:
        exif = image.getexif()
        assert exif[0x0112] == 1 and not exif.get_ifd(ExifTags.IFD.IFD1)
        assert image.size == (36, 48) == tuple(exif.get_ifd(0x8769)[x] for x in (0xA002, 0xA003))
        assert b"Orientation" not in image.info["xmp"] and TITLE.encode() in image.info["xmp"]
    assert old not in Path(f"out.{suffix}").read_bytes()


CAMERA = 'xmlns:c="http://ns.google.com/photos/1.0/camera/" '
CONTAINER = '<k:Directory xmlns:k="http://ns.google.com/photos/1.0/container/"><k:Item xmlns:i="http://ns.google.com/photos/1.0/container/item/" i:Semantic="{}"/></k:Directory>'
GAIN = 'xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0"'
MP4 = b"\0\0\0\x18ftypmp42" + bytes(40)


def with_second(image, **options):
    return jpeg(form="MPO", save_all=True, append_images=[image], **options)


@pytest.mark.parametrize(
    ("data", "loss"),
    [
        (jpeg(xmp=xmp(CAMERA + 'c:MicroVideo="1" c:MicroVideoOffset="52"')) + MP4, "a motion photo's clip"),
        (jpeg(xmp=xmp(CAMERA + 'c:MotionPhoto="1"', CONTAINER.format("MotionPhoto"))) + MP4, "a motion photo's clip"),
        (jpeg(xmp=xmp()) + b"MotionPhoto_Data" + MP4, "a motion photo's clip"),
        (jpeg(xmp=xmp()) + b"SEFT", "data appended to the picture"),
        (with_second(IMAGE.convert("L"), xmp=xmp(GAIN, CONTAINER.format("GainMap"))), "an HDR gain map"),
        (with_second(IMAGE.convert("L"), xmp=xmp("", CONTAINER.format("Depth"))), "a depth map or matte"),
        (with_second(IMAGE.reduce(2), xmp=xmp()), "a preview or other smaller picture"),
        (jpeg(xmp=xmp(), extra=segment(0xEB, b"JP\0\1jumb")), "content credentials"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_what_a_phone_attaches_is_named_and_nothing_points_to_it(data, loss):
    Path("in.jpg").write_bytes(data)
    assert copy("in.jpg", "out.jpg") == [loss]
    with Image.open("out.jpg") as image:
        assert [name for name, _ in image.applist] == ["APP0", "APP1"]
        assert ElementTree.canonicalize(image.info["xmp"]) == ElementTree.canonicalize(xmp())


def test_a_loss_is_named_once_at_the_end_of_the_run(foanet):
    for name in "abcd":
        Path(f"{name}.jpg").write_bytes(jpeg() + MP4)
    text = foanet("restore", *(f"{name}.jpg" for name in "abcd"), "-o", "out").text
    assert text.count("clip") == 1 and "clip, from a.jpg, b.jpg, c.jpg and 1 more" in text


def png_with(*chunks):
    info = PngImagePlugin.PngInfo()
    info.add_text("Title", "Fog & <mist>")
    info.add_text("Creation Time", "today", zip=True)
    info.add_itxt("Description", "霧", zip=True)
    for kind, data in chunks:
        info.add(kind, data)
    IMAGE.save("in.png", pnginfo=info, dpi=(300, 300))


def test_a_pngs_text_and_colour_are_kept():
    png_with((b"gAMA", struct.pack(">L", 100_000)), (b"cICP", bytes([9, 16, 0, 1])))
    assert copy("in.png", "out.png") == []
    assert Image.open("out.png").info == Image.open("in.png").info
    assert Path("out.png").read_bytes().count(b"cICP\x09\x10\0\1") == 1
    with pytest.raises(MediaError, match=r"out\.jpg cannot describe .* Write it as PNG"):
        copy("in.png", "out.jpg")


def test_a_pngs_text_becomes_xmp_and_display_p3_a_profile():
    png_with((b"cICP", bytes([12, 13, 0, 1])))
    assert copy("in.png", "out.jpg") == ["some text fields"]
    info = Image.open("out.jpg").info
    assert list(ElementTree.fromstring(info["xmp"]).itertext()) == ["Fog & <mist>", "霧"]
    assert "P3".encode("utf-16-be") in info["icc_profile"] and info["dpi"] == (300, 300)


@pytest.mark.parametrize("layout", [dict(), dict(byteorder=">", bigtiff=True, tile=(16, 16))])
def test_a_map_keeps_its_place_and_its_blank_areas(foanet, layout):
    pixels = RGB.copy()
    pixels[:5], pixels[20:24, 20:24] = 0, 1
    notes = '<GDALMetadata><Item name="SITE">A</Item>{}</GDALMetadata>'
    tags = [(33550, "d", 3, (0.05, 0.05, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4649776, 0)), (34735, "H", 8, (1, 1, 0, 1, 3072, 0, 1, 32633)), (42113, "s", 0, "0")]  # fmt: skip
    tags.append((42112, "s", 0, notes.format('<Item name="STATISTICS_MEAN">9</Item>')))
    tifffile.imwrite("in.tif", pixels, extratags=tags, description="Survey", **layout)
    assert "Not carried" not in foanet("restore", "in.tif", "-o", "out.tif", "--strength", 2).text
    with tifffile.TiffFile("in.tif") as before, tifffile.TiffFile("out.tif") as after:
        assert after.geotiff_metadata == before.geotiff_metadata is not None
        assert after.pages[0].description == "Survey" and after.gdal_metadata == notes.format("")
        assert np.array_equal(after.asarray() == 0, pixels == 0)
    assert "georeferencing" in copy("in.tif", "out.png")


@given(st.sampled_from(["jpg", "png", "tif", "webp"]), st.randoms(use_true_random=False))
def test_garbled_metadata_is_never_a_crash(suffix, random):
    IMAGE.save("in.jpg", exif=camera_exif(">", 6), xmp=xmp(GAIN), extra=photoshop((0x404, IPTC)))
    copy("in.jpg", f"in.{suffix}")
    data = bytearray(Path(f"in.{suffix}").read_bytes())
    for _ in range(4):
        data[random.randrange(-700, 700)] = random.randrange(256)
    Path("garbled").write_bytes(data)
    for target in ("out.jpg", "out.tif"):
        try:
            copy("garbled", target)
        except MediaError as error:
            assert "garbled" in str(error) or target in str(error)
        else:
            assert read_picture(Path(target)).pixels.shape[2] in (1, 3, 4)
