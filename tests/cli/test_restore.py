import os
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import hazed, photo, run, save

from foanet_plugin import Restorer
from foanet_plugin.media.images import read_picture

NAMES = ["x.png", "x.jpg", "a.b.c.JPEG", "sub/deep/größe [1].TIF", os.fsdecode(b"caf\xe9.webp")]


def contents(folder):
    return {
        str(p.relative_to(folder)): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()
    }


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
    Path("out/x.png").write_bytes(b"edited")
    assert "Restored 1 of 5" in foanet("restore", "in", "-o", "out").text
    assert contents("out")["x.png"] == b"edited"
    foanet("restore", "in", "-o", "out", "--overwrite")
    assert contents("out")["x.png"] != b"edited"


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


def test_help_answers_without_torch():
    done = run(sys.executable, "-X", "importtime", "-m", "foanet_plugin", "--help")
    assert "restore" in done.stdout and "torch" not in done.stderr and "numpy" not in done.stderr
