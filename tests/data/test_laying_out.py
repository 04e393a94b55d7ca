import runpy
import sys
from pathlib import Path

from helpers import ROOT, photo, run, save

TOOL = ROOT / "tools/lay_out_data.py"
HELD = dict(
    nyu=[f"data/nyu_datasets/{n}.{kind}" for n in ("01389", "01399") for kind in ("jpg", "png")],
    weather=[f"dataset/foggy/{name}.jpg" for name in ("foggy2", "foggy3", "foggy6", "augmented_2")],
    lol=["data/our485/low/1.png", "data/our485/high/1.png", "data/our485/low/76.png"],
    bsds=["BSDS500/data/images/train/7.jpg"],
)


def test_each_missing_clone_is_named():
    Path("clones/BSDS500").mkdir(parents=True)
    done = run(sys.executable, TOOL, "clones", "data", check=False)
    assert done.returncode == 1 and "clones/RSSCN7" in done.stderr and "BSDS" not in done.stderr


def test_test_scenes_and_lone_sides_stay_out_and_files_are_kept():
    for source, name in runpy.run_path(str(TOOL))["REPOSITORIES"].items():
        clone = Path("clones", Path(name).name)
        run("git", "init", clone)
        for file in HELD.get(source, []):
            save(clone / file, photo(0, 160, 160))
        run("git", "-C", clone, "add", ".")
        author = "-c", "user.name=test", "-c", "user.email=test@example.org"
        run("git", "-C", clone, *author, "commit", "--allow-empty", "-m", "Add")
    own = Path("data/fog/val/foggy6.jpg")
    own.parent.mkdir(parents=True)
    own.write_text("mine")

    run(sys.executable, TOOL, "clones", "data")
    assert own.read_text() == "mine"
    assert {str(path.relative_to("data")) for path in Path("data").rglob("*.*")} == {
        "NYU/images/01389.jpg",
        "NYU/depth/01389.png",
        "fog/train/foggy2.jpg",
        "fog/val/foggy6.jpg",
        "LOL/our485/low/1.png",
        "LOL/our485/high/1.png",
        "photos/scenes/BSDS500/7.png",
    }
