"""`foanet ui`, in headless Chromium. The tests share one server, except those that stop it."""

import base64
import http.client
import io
import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import pytest
import pyvips
from helpers import FOANET, hazed, photo, save
from PIL import Image, ImageCms
from playwright.sync_api import expect

from foanet_plugin import Restorer
from foanet_plugin.media.images import read_picture
from foanet_plugin.ui.choices import Choices
from foanet_plugin.ui.routes import MAX_UPLOAD
from foanet_plugin.weights import Weights, shipped, write_weights

MARKUP = "<img src=x onerror=document.title='hit'> é"
OWN = "your weights"
# A model that works on single pixels, clips, counts its runs, and is slow for as long as we like.
PLUGIN = """
import time
from pathlib import Path
from torch import nn
from foanet_plugin.registry import MODELS

@MODELS.register_module()
class Held(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Identity()

    def forward(self, image):
        with open("runs", "a") as runs:
            runs.write(".")
        while Path("hold").exists():
            time.sleep(0.02)
            self.layer(image)
        return 2 * image**2
"""


def by_own_model(pixels, strength):
    """The model above, then the strength."""
    values = pixels / 255
    return 255 * (values + strength * (2 * values**2 - values)).clip(0, 1)


class Server(NamedTuple):
    process: subprocess.Popen
    home: Path
    port: int

    @property
    def runs(self):
        return (self.home / "runs").stat().st_size

    @property
    def leftovers(self):
        return list(self.home.glob("tmp/foanet*"))

    @contextmanager
    def held(self):
        """The model does not finish in this block. Yields a way to wait until it has begun."""
        before = self.runs

        def begun():
            deadline = time.monotonic() + 120
            while self.runs == before:
                assert time.monotonic() < deadline, "The model never ran."
                time.sleep(0.02)

        (self.home / "hold").touch()
        try:
            yield begun
        finally:
            (self.home / "hold").unlink()


@contextmanager
def started(home):
    (home / "tmp").mkdir(exist_ok=True)
    (home / "runs").touch()
    (home / "held.py").write_text(PLUGIN)
    write_weights(home / "held.safetensors", Weights("", {}, dict(type="Held")))
    options = ["--port", "0", "--no-browser", "--import", "held", "--weights", "held.safetensors"]
    env = os.environ | dict(TMPDIR=str(home / "tmp"))
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    command = [*FOANET, "ui", *options]
    hear_hangups = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # Even under nohup.
    with subprocess.Popen(command, cwd=home, env=env, preexec_fn=hear_hangups, **pipes) as process:
        try:
            line = process.stdout.readline()
            assert "http://127.0.0.1:" in line, process.stderr.read()
            yield Server(process, home, int(line.split(":")[2].split()[0]))
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with started(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def page(tab, server):
    tab.goto(f"http://127.0.0.1:{server.port}")
    settle(tab)
    return tab


@pytest.fixture
def image(request):
    """Each test's own, since the server remembers its latest result."""
    pixels = hazed(photo(sum(request.node.name.encode()), 96, 64))
    save("photo.png", pixels)
    return pixels


def settle(page):
    expect(page.locator("#controls")).to_have_attribute("aria-busy", "false")


def drop(page, path, onto="h1", wait=True):
    """A true drag from outside, which the browser would open as a page if nothing took it."""
    box, tools = page.locator(onto).bounding_box(), page.context.new_cdp_session(page)
    data = dict(items=[], files=[str(Path(path).absolute())], dragOperationsMask=1)
    page.evaluate(
        "() => { window.dropped = new Promise(r => addEventListener('drop', () => r())) }"
    )
    for step in ("dragEnter", "dragOver", "drop"):
        event = dict(type=step, x=box["x"] + 5, y=box["y"] + 5, data=data)
        tools.send("Input.dispatchDragEvent", event)
    page.evaluate("dropped")
    if wait:
        settle(page)


def shown(page, side="after"):
    """A side's sRGB pixels, with alpha."""
    size, text = page.evaluate(
        """(id) => {
            const canvas = document.getElementById(id), { width, height } = canvas;
            const { data } = canvas.getContext("2d").getImageData(0, 0, width, height, { colorSpace: "srgb" });
            return [[height, width, 4], btoa(Array.from(data, (x) => String.fromCharCode(x)).join(""))];
        }""",
        side,
    )
    return np.frombuffer(base64.b64decode(text), np.uint8).reshape(size).astype(float)


def shows(page, pixels, side="after"):
    """To within the rounding of the browser's colour conversions."""
    return np.abs(shown(page, side)[..., :3] - pixels).mean() < 1


def download(page):
    with page.expect_download(timeout=120_000) as event:
        page.get_by_role("button", name="Download").click()
    event.value.save_as(event.value.suggested_filename)
    return Path(event.value.suggested_filename)


def set_strength(page, strength):
    page.get_by_role("slider", name="Strength").fill(str(strength))


def test_it_says_what_it_does_and_its_limit(page):
    expect(page.locator("header")).to_contain_text("Removes haze")
    expect(page.locator("#welcome")).to_contain_text("up to 1 GB")
    expect(page.get_by_role("button", name="Download")).to_be_disabled()


def test_any_drop_replaces_the_photo(page):
    for seed, place in enumerate(["#welcome", "#comparison", "h1", "#amount"]):
        drop(page, save(f"{MARKUP}{seed}.png", photo(seed)), place)
        assert shows(page, photo(seed), "before") and shows(page, by_own_model(photo(seed), 1))
        expect(page.get_by_role("status")).to_contain_text(f"{MARKUP}{seed}.png")
    assert page.title() == "FOANet" and len(page.context.pages) == 1


def test_a_photo_can_be_chosen(page, image):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a photo").click()
    chooser.value.set_files("photo.png")
    expect(page.get_by_role("button", name="Download")).to_be_enabled()
    assert shows(page, image, "before")


def test_the_picture_follows_the_strength_without_the_server(page, server, image):
    drop(page, "photo.png")
    with server.held():
        set_strength(page, 0.4)
        expect(page.locator("#after")).to_be_visible()
        assert shows(page, image + 0.4 * (by_own_model(image, 1) - image))
    settle(page)
    assert shows(page, by_own_model(image, 0.4))


def test_a_download_straight_after_a_move_has_the_new_strength(page, server, image):
    drop(page, "photo.png")
    runs = server.runs
    with page.expect_download() as event, server.held():
        set_strength(page, 0.3)
        page.get_by_role("button", name="Download").click()
    assert np.abs(read_picture(event.value.path()).pixels - by_own_model(image, 0.3)).max() < 0.51
    settle(page)
    assert server.runs == runs + 1  # The preview and the download share it.


def test_a_change_cancels_a_download(page, server, image):
    drop(page, "photo.png")
    downloads = []
    page.on("download", lambda event: downloads.append(event))
    with server.held():
        set_strength(page, 0.3)
        page.get_by_role("button", name="Download").click()
        set_strength(page, 0.6)
    expect(page.get_by_role("status")).to_contain_text("cancelled")
    assert np.abs(read_picture(download(page)).pixels - by_own_model(image, 0.6)).max() < 0.51
    assert len(downloads) == 1


@pytest.mark.parametrize("kind", ["text", "empty", "cut", "folder"])
def test_a_bad_file_dropped_during_work_leaves_only_an_error(page, server, image, kind):
    bad = Path(f"{MARKUP}.jpg")
    whole = Path(save("whole.jpg", photo(0, 200, 200))).read_bytes()
    contents = dict(text=b"not an image", empty=b"", cut=whole[: len(whole) // 2])
    bad.write_bytes(contents[kind]) if kind in contents else bad.mkdir()
    with server.held() as begun:
        drop(page, "photo.png", wait=False)
        begun()
        drop(page, bad)
    set_strength(page, 0.5)
    settle(page)
    error = page.get_by_role("alert").inner_text()
    assert bad.name in error and "vips" not in error.lower() and "foanet-ui" not in error
    expect(page.locator("#comparison")).to_be_hidden()
    expect(page.get_by_role("button", name="Download")).to_be_disabled()
    drop(page, "photo.png")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_the_strength_box_takes_any_typing(page, image):
    drop(page, "photo.png")
    box = page.get_by_role("spinbutton")
    for typed, strength in (("0.5", 0.5), ("", 0.5), ("7", 2), ("-1", 0)):
        box.fill(typed)
        box.press("Enter")
        settle(page)
        expect(box).to_have_value(str(strength))
        assert shows(page, by_own_model(image, strength))
    expect(page.get_by_role("alert")).to_be_hidden()


def test_the_preview_has_transparency_and_the_colour_profile(page):
    wide = pyvips.Image.new_from_array(np.full((40, 60, 3), (60, 170, 90), np.uint8))
    wide = wide.copy(interpretation="srgb").icc_transform("p3", input_profile="srgb")
    profile, alpha = wide.get("icc-profile-data"), np.full((40, 60, 1), 255, np.uint8)
    alpha[:, 30:] = 0
    Image.fromarray(np.dstack([wide.numpy(), alpha])).save("wide.png", icc_profile=profile)
    drop(page, "wide.png")
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    for side, path in (("before", "wide.png"), ("after", download(page))):
        stored = Image.open(path).convert("RGB")
        managed = ImageCms.profileToProfile(stored, source, ImageCms.createProfile("sRGB"))
        assert np.abs(np.subtract(managed.getpixel((5, 5)), stored.getpixel((5, 5)))).max() > 15
        assert shown(page, side)[5, 5, :3] == pytest.approx(managed.getpixel((5, 5)), abs=3)
        assert np.array_equal(shown(page, side)[..., 3:], alpha)


def test_the_divider_moves_by_keyboard_and_by_mouse(page, image):
    drop(page, "photo.png")
    page.keyboard.press("Tab")
    expect(page.get_by_role("slider", name="Divider")).to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#after")).to_have_css("clip-path", "inset(0px 0px 0px 51%)")
    box = page.locator("#comparison").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 10, box["y"] + 20)
    expect(page.locator("#after")).to_have_css("clip-path", "inset(0px 0px 0px 10%)")


def test_every_shipped_model_is_offered_and_slow_work_gives_way(page, server, image):
    choice = page.get_by_label("Model")
    assert choice.locator("option").all_inner_texts() == [*shipped(), OWN]
    expect(choice).to_have_value(OWN)
    with server.held() as begun:
        drop(page, "photo.png", wait=False)
        begun()
        expect(page.get_by_role("button", name="Download")).to_be_disabled()
        choice.select_option("indoor")
        settle(page)
        assert shows(page, Restorer("indoor")(image))


def test_a_shipped_model_that_was_given_is_offered_once():
    choices = Choices(Restorer("indoor", strength=0.7))
    assert (list(choices.summaries), choices.first) == (list(shipped()), "indoor")
    assert choices.strength == 0.7


def test_a_large_photo_is_restored_whole_and_can_be_seen_at_actual_size(page, server):
    stripes = np.zeros((40, 3200, 3), np.uint8)
    stripes[:, ::2] = np.linspace(100, 180, 1600)[:, None]
    result = by_own_model(stripes, 1)
    drop(page, save("stripes.png", stripes))
    assert shows(page, result.reshape(20, 2, 1600, 2, 3).mean((1, 3)))
    runs = server.runs
    page.get_by_label("Actual size").check()
    settle(page)
    width = page.locator("#after").bounding_box()["width"]
    left = round((3200 - width) / 2)
    assert shows(page, result[:, left : left + round(width)])
    for _ in range(5):
        page.get_by_role("button", name="The part shown").press("ArrowLeft")
    settle(page)
    assert shows(page, result[:, : round(width)]) and server.runs == runs


@pytest.mark.parametrize("name, added", [("turned.JPG", ""), ("deep.png", ""), ("a.avif", ".jpg")])
def test_the_download_is_what_the_command_writes(page, foanet, server, image, name, added):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "A maker"})
    Image.fromarray(image).save("turned.JPG", exif=exif)
    Image.fromarray(image).save("a.avif", speed=10)
    save("deep.png", np.dstack([image, image[..., 0]]).astype(np.uint16) * 251)
    foanet("restore", name, "-o", "out/", "--strength", 0.8)
    page.get_by_label("Model").select_option("general")
    set_strength(page, 0.8)
    drop(page, name)
    Path(name).write_text("The file changes after the drop.")
    result = download(page)
    assert result.name == name.replace(".", "_restored.") + added
    assert result.read_bytes() == Path("out", name + added).read_bytes()
    assert not server.leftovers


def test_a_download_keeps_transparency_under_any_name(page, image):
    pixels = np.dstack([image, image[..., 0]])
    drop(page, Path(save("clear.png", pixels)).rename("misnamed.jpg"))
    result = download(page)
    assert result.name == "misnamed_restored.jpg.png"
    assert np.array_equal(np.asarray(Image.open(result))[..., 3], pixels[..., 3])


def test_what_a_download_cannot_carry_is_named(page, image):
    Image.fromarray(image).save("odd.jpg", exif=b"Exif\0\0II*\0\xff\xff\0\0")
    drop(page, "odd.jpg")
    download(page)
    expect(page.get_by_role("status")).to_contain_text("Not carried over: damaged EXIF")


def test_it_fits_a_phone(page):
    page.set_viewport_size(dict(width=390, height=800))
    drop(page, save("long" * 30 + ".png", photo(0, 900, 300)))
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    expect(page.locator("#comparison")).to_be_in_viewport(ratio=1)


def ask(server, method, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
    with connection.getresponse() as reply:
        connection.close()
        return reply


def test_only_its_own_page_on_this_computer_is_served(server, image):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
    own, content = f"http://127.0.0.1:{server.port}", Path("photo.png").read_bytes()
    reply = ask(server, "POST", "/preview", content, Origin=own)
    assert reply.status == 200 and reply.headers["Cache-Control"] == "no-store"
    for other in (dict(Origin="http://other.test"), dict(Origin="http://127.0.0.1"), {}):
        assert ask(server, "POST", "/preview", content, **other).status == 403
    renamed = dict(Host="other.test", Origin="http://other.test")
    assert ask(server, "POST", "/preview", content, **renamed).status == 400
    assert "frame-ancestors 'none'" in ask(server, "GET", "/").headers["Content-Security-Policy"]


def test_an_upload_above_the_limit_is_refused_unread(page, server):
    headers = dict(Origin=f"http://127.0.0.1:{server.port}", Content_Length=MAX_UPLOAD + 1)
    assert ask(server, "POST", "/preview", **headers).status == 413
    with open("huge.tif", "wb") as file:
        file.truncate(MAX_UPLOAD + 1)
    drop(page, "huge.tif")
    expect(page.get_by_role("alert")).to_contain_text("huge.tif is above the limit of 1 GB")


def test_a_busy_port_is_named(foanet):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}: " in foanet("ui", "--port", port, "--no-browser", fails=True).text


def test_stopping_in_the_middle_of_a_download_leaves_nothing(tab, tmp_path, image):
    with subprocess.Popen(["true"]) as ended:
        save(f"tmp/foanet-ui-{ended.pid}-killed/photo.png", image)
    with started(tmp_path) as server:
        tab.goto(f"http://127.0.0.1:{server.port}")
        drop(tab, "photo.png")
        assert not server.leftovers
        with server.held() as begun:
            # In one step, so that the download is asked for before the preview.
            tab.evaluate(
                "strength.value = 0.5; strength.dispatchEvent(new Event('input')); download.click()"
            )
            begun()
            server.process.send_signal(signal.SIGHUP)  # It is passed on as SIGTERM.
            server.process.wait(120)
        assert not server.leftovers
        expect(tab.get_by_role("alert")).to_contain_text("Start it again")
