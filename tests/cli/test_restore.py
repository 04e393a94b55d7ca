import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import FOANET, hazed, photo, run, save

from foanet_plugin import Restorer, files
from foanet_plugin.errors import FoanetError
from foanet_plugin.inference.planning import Task
from foanet_plugin.inference.provenance import RECORDS, Provenance
from foanet_plugin.media.images import read_picture
from foanet_plugin.weights import shipped

NAMES = ["x.png", "x.jpg", "a.b.c.JPEG", "sub/deep/größe [1].TIF", os.fsdecode(b"caf\xe9.webp")]


def contents(folder):
    paths = (p for p in Path(folder).rglob("*") if p.is_file() and p.name != RECORDS)
    return {str(p.relative_to(folder)): p.read_bytes() for p in paths}


@pytest.fixture
def album():
    for name in NAMES:
        save(f"in/{name}", hazed(photo()))
    Path("in/notes.txt").write_text("skipped")
    return contents("in")


def test_a_folder_is_mirrored_with_its_exact_names(foanet, album):
    foanet("restore", "in", "-o", "out")
    assert set(contents("out")) == set(NAMES) and contents("in") == album
    assert np.array_equal(read_picture(Path("out/x.png")).pixels, Restorer()(hazed(photo())))


def test_a_bad_file_is_named_and_a_rerun_continues(foanet, album):
    os.truncate("in/x.jpg", 700)
    assert "in/x.jpg" in foanet("restore", "in", "-o", "out", fails=True).text
    assert set(contents("out")) == set(NAMES) - {"x.jpg"}
    Path("in/x.jpg").write_bytes(album["x.jpg"])
    text = foanet("restore", "in", "-o", "out").text
    assert "Restored 1 of 5" in text and "Kept 4" in text


def test_what_is_skipped_is_counted_by_extension(foanet, album):
    for name in ("a.AAE", "sub/b.aae", "README", ".DS_Store"):
        Path("in", name).touch()
    text = foanet("restore", "in", "-o", "out").text
    assert "Skipped 4 other file(s): 2 .aae, 1 without extension, 1 .txt." in text


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda: save("in/x.png", photo(1)), [], "was made from another input"),
        (lambda: save("out/x.png", photo(1)), [], "has been changed"),
        (lambda: Path("out", RECORDS).write_text('{"version": 1, "res'), [], "has been changed"),
        (lambda: shutil.copy(shipped()["indoor"], "my.safetensors"), [], "was made with other weights"),
        (lambda: None, ["--strength", 0.5], "was made with another strength"),
    ],
)  # fmt: skip
def test_a_rerun_keeps_no_result_that_it_would_not_make(foanet, change, options, message):
    save("in/x.png", hazed(photo()))
    words = ["restore", "in", "-o", "out", "--weights", "my.safetensors"]
    shutil.copy(shipped()["general"], "my.safetensors")
    foanet(*words)
    change()
    before = contents("out")
    assert f"out/x.png {message}" in foanet(*words, *options, fails=True).text
    assert contents("out") == before
    assert "Restored 1 of 1" in foanet(*words, *options, "--overwrite").text
    assert "Kept 1" in foanet(*words, *options).text


def test_a_rerun_goes_by_content_and_not_by_names_or_dates(foanet, album):
    foanet("restore", "in", "-o", "out")
    for folder in ("in", "out"):
        shutil.copytree(folder, f"moved/{folder}", copy_function=shutil.copy)
    words = "restore", "moved/in", "-o", "moved/out", "--weights", shipped()["general"]
    assert "Kept 5" in foanet(*words).text


def test_the_order_of_weights_and_a_videos_steadying_are_recorded():
    paths = first, second, source, target = [Path(name) for name in ("a", "b", "x.mp4", "y.mp4")]
    for path in paths:
        path.write_text(path.name)
    task = Task(source, target)
    Provenance([first, second], 1, True).recorder(task)(target)
    Provenance([first, second], 1.0, True).verify(task)
    with pytest.raises(FoanetError, match=r"other weights and with another choice of --no-steady"):
        Provenance([second, first], 1, False).verify(task)


@pytest.fixture
def clip(program):
    os.makedirs("in", exist_ok=True)
    run(program("ffmpeg"), "-f", "lavfi", "-i", "testsrc=s=32x32:d=0.1", "in/clip.mp4")


def test_a_result_is_no_more_readable_than_its_input(foanet, album, clip):
    modes = {"x.jpg": 0o600, "x.png": 0o640, "clip.mp4": 0o600, "sub": 0o700}
    for name, mode in modes.items():
        os.chmod(f"in/{name}", mode)
    foanet("restore", "in", "-o", "out")
    assert all(os.stat(f"out/{name}").st_mode & 0o777 & ~mode == 0 for name, mode in modes.items())
    assert os.stat("out/a.b.c.JPEG").st_mode == os.stat("in/a.b.c.JPEG").st_mode
    assert "Kept 6" in foanet("restore", "in", "-o", "out").text
    with files.made_from(Path("in/x.jpg")), files.atomic(Path("y")) as unfinished:
        assert unfinished.stat().st_mode & 0o077 == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to any group")
def test_a_groups_permissions_do_not_pass_to_another_group(foanet):
    os.chown(save("x.png", photo()), -1, 4321)
    os.chmod("x.png", 0o640)
    foanet("restore", "x.png", "-o", "y.png")
    assert os.stat("y.png").st_gid == 4321


def test_odd_entries_stop_nothing_else(foanet, album, monkeypatch):
    for name in ("loop", "loop.jpg"):
        Path("in", name).symlink_to(name)
    Path("in/sub/up").symlink_to("..")
    os.mkfifo("in/pipe.heic")
    os.mkdir("in/locked")
    scandir = os.scandir  # Root may list any folder, so this one is missing instead.
    monkeypatch.setattr(os, "scandir", lambda p: scandir(f"{p}/no" if "locked" in str(p) else p))
    text = foanet("restore", "in", "-o", "out", fails=True).text
    assert all(f"in/{name}" in text for name in ("loop.jpg", "pipe.heic", "locked"))
    assert set(contents("out")) == set(NAMES)
    text = foanet("restore", "in/loop.jpg", "in/x.png", "-o", "two", fails=True).text
    assert "Restored 1 of 2" in text


# Stops for good inside its first write, once it has said so.
STALLED = """
import sys, threading
from foanet_plugin.cli import main
from foanet_plugin.inference.provenance import Provenance
Provenance.recorder = lambda *_: lambda _: (print(flush=True), threading.Event().wait())
main(sys.argv[1:])
"""


@pytest.mark.parametrize(("name", "number"), [("x.png", signal.SIGTERM), ("clip.mp4", signal.SIGTERM), ("x.png", signal.SIGKILL)])  # fmt: skip
def test_a_stopped_run_leaves_nothing_behind(foanet, album, clip, name, number):
    command = [sys.executable, "-c", STALLED, "restore", f"in/{name}", "-o", "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            foanet("restore", "in/x.jpg", "-o", "out")
            assert len(contents("out")) == 2  # A run that is alive keeps its temporary file.
        finally:
            process.send_signal(number)
    if number == signal.SIGKILL:
        foanet("restore", "in/x.jpg", "-o", "out")
    assert set(contents("out")) == {"x.jpg"} and process.returncode in (143, -9)


def test_an_output_folder_inside_the_input_is_not_read_back(foanet, album):
    for _ in range(2):
        foanet("restore", "in", "-o", "in/clear", "--overwrite")
    assert set(contents("in/clear")) == set(NAMES)


@pytest.mark.parametrize(
    "words",
    [
        "in -o in",
        "in/x.png -o in",
        "in/x.png -o link/x.png",
        "in -o link",
        "in/x.png in/x.jpg -o in",
    ],
)
def test_an_input_is_never_overwritten(foanet, album, words):
    Path("link").symlink_to("in")
    assert "would replace" in foanet("restore", *words.split(), "--overwrite", fails=True).text
    assert contents("in") == album


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("nowhere.png -o out", "no file or folder nowhere.png"),
        ("in/x.png -o in/x.jpg", "--overwrite"),
        ("in/x.png -o out.gif", "End the name in"),
        ("in -o out.png", "Name a folder"),
        ("in/x.png other/x.png -o out", "would both become"),
        ("in/x.png -o out --weights genral", "general"),
        ("in/x.png -o out --device cuda:99", "cannot be used"),
    ],
)
def test_mistakes_get_a_remedy(foanet, album, words, message):
    save("other/x.png", photo())
    assert message in foanet("restore", *words.split(), fails=True).text


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_is_no_error(unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*FOANET, "models" if unbuffered else "--help"]
    environment = os.environ | dict(PYTHONUNBUFFERED=unbuffered)
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=environment)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_help_answers_without_torch():
    done = run(sys.executable, "-X", "importtime", "-m", "foanet_plugin", "--help")
    assert "restore" in done.stdout and "torch" not in done.stderr and "numpy" not in done.stderr
