import shutil
from pathlib import Path

import pytest
from helpers import photo, save, write_pairs
from hypothesis import given
from hypothesis import strategies as st

from foanet_plugin.config import load_config
from foanet_plugin.datasets import ImageFile, Pair, scenes
from foanet_plugin.datasets.pairs import list_pairs
from foanet_plugin.errors import DataError

DATA = Path("data")


def listed(recipe, side="train", root=DATA):
    dataset = load_config(f"foanet_{recipe}")[f"{side}_dataloader"]["dataset"]
    return list_pairs(dataset["pairs"], root, side)


@pytest.mark.parametrize(
    ("recipe", "degraded", "clean"),
    [
        ("its", "RESIDE/ITS_v2/hazy/{}_1_0.90179.png", "RESIDE/ITS_v2/gt/{}.png"),
        ("its", "reside/its_v2/ITS_v2/Hazy/hazy/{}_1_0.9.PNG", "reside/its_v2/ITS_v2/Clear/{}.png"),
        ("its", "RESIDE/ITS/train/ITS_haze/{:04}_05_0.83.png", "RESIDE/ITS/train/ITS_clear/{:04}.png"),
        ("ots", "RESIDE/OTS_BETA/haze/part{0}/{0}_0.8_0.04.jpg", "RESIDE/OTS_BETA/clear/{}.jpg"),
        ("ots", "RESIDE/OTS_ALPHA/haze/OTS/{}_1_0.2.jpg", "RESIDE/OTS_ALPHA/clear/clear_images/{}.jpg"),
        ("its", "RESIDE/ITS/hazy/{}_1_0.9.png", "RESIDE/ITS/clear/{}.png"),
        ("ots", "RESIDE/OTS/OTS/{:04}_0.8_0.04.jpg", "RESIDE/OTS/clear_images/{:04}.jpg"),
        ("ots", "RESIDE/OTS/OTS/OTS/{:04}_0.8_0.04.jpg", "RESIDE/OTS/OTS/clear_images/{:04}.jpg"),
        ("ots", "RESIDE/OTS/OTS/haze/{:04}_0.8_0.04.jpg", "RESIDE/OTS/OTS/clear/{:04}.jpg"),
        ("ohaze", "O-HAZE/# O-HAZY NTIRE 2018/hazy/{}_outdoor_hazy.JPG", "O-HAZE/# O-HAZY NTIRE 2018/GT/{}_outdoor_GT.jpg"),
        ("gopro", "GOPRO_Large/train/GOPR{}/blur/000001.png", "GOPRO_Large/train/GOPR{}/sharp/000001.png"),
        ("gopro", "GoPro/train/input/GOPR{}-000001.png", "GoPro/train/target/GOPR{}-000001.png"),
    ],
)  # fmt: skip
def test_layouts_pair_by_name_whatever_clutter_is_there(recipe, degraded, clean):
    ids = [5, 12, 9001]
    write_pairs(DATA, degraded, clean, ids)
    for name in (".DS_Store", "._5.png", "Thumbs.db"):
        (DATA / degraded.format(5)).with_name(name).write_bytes(b"junk")
    pairs = listed(recipe)
    expected = {(DATA / degraded.format(n), DATA / clean.format(n)) for n in ids}
    assert {(pair.degraded.path, pair.clean.path) for pair in pairs} == expected
    assert len({pair.scene for pair in pairs}) == 3


def test_the_first_its_trains_on_its_train_folder_alone():
    write_pairs(DATA / "RESIDE/ITS/ITS/train", "ITS_haze/{}_1.png", "ITS_clear/{}.png", [1, 2])
    write_pairs(DATA / "RESIDE/ITS/ITS/val", "haze/{}_1.png", "clear/{}.png", [3])
    assert [pair.scene for pair in listed("its")] == ["1", "2"]


def test_ots_leaves_out_the_sots_scenes():
    write_pairs(DATA / "RESIDE/OTS_BETA", "haze/{:04}_1_0.2.jpg", "clear/{:04}.jpg", [1, 4, 5])
    assert [pair.scene for pair in listed("ots")] == ["0005"]


def test_the_excluded_scenes_are_the_published_ones(real_data):
    ids = (real_data / "RESIDE/sots_outdoor_scene_ids.txt").read_text()
    excluded = load_config("foanet_ots")["train_dataloader"]["dataset"]["pairs"]["exclude"]
    assert scenes.scene_set(excluded) == scenes.scene_set(ids)


def test_a_missing_set_says_what_where_and_how():
    with pytest.raises(DataError, match=r"RESIDE/ITS_v2 or .* in /.*data .*https://.*--data-root"):
        listed("its")


def test_an_unpaired_image_is_named_with_both_folders(reside):
    (reside / "ITS_v2/clear/3.png").unlink()
    with pytest.raises(DataError, match=r"Train data: .*ITS_v2/hazy.*ITS_v2/clear: 3_1_0.90179"):
        listed("its")


@pytest.mark.parametrize(
    ("source", "copy"), [("ITS_v2/clear", "ITS_v2/gt"), ("ITS_v2", "ITS/train")]
)
def test_two_possible_folders_stop_the_run(reside, source, copy):
    shutil.copytree(reside / source, reside / copy)
    with pytest.raises(DataError, match=f"more than one folder.*{copy}"):
        listed("its")


def test_official_sots_clean_images_are_centred_not_resized(foanet):
    clean = photo(0, 640, 480)
    save("gt/1400.png", clean)
    save("out/1400_1.png", clean[10:-10, 10:-10])
    assert "100.0000" in foanet("score", "out", "gt").text
    save("out/1400_2.png", clean[11:-10, 10:-10])
    assert "1400_2.png is 620x459 but" in foanet("score", "out", "gt", fails=True).text


@given(st.lists(st.integers(0, 9), min_size=2, max_size=60), st.floats(0.01, 0.99))
def test_a_split_never_cuts_a_scene(labels, fraction):
    pairs = [Pair(str(n), str(s), ImageFile(Path())) for n, s in enumerate([*labels, "other"])]
    train, held = scenes.split(pairs, fraction)
    assert train and held and len(train) + len(held) == len(pairs)
    assert not {pair.scene for pair in train} & {pair.scene for pair in held}


def test_check_reports_a_set_and_finds_a_leaked_scene(foanet, reside):
    text = foanet("check", "foanet_its").text
    assert "48x36 (7)" in text and "No scene is in both" in text
    shutil.copy(reside / "ITS_v2/clear/2.png", reside / "SOTS/indoor/gt/1401.png")
    assert (
        "clear/2.png and data/RESIDE/SOTS/indoor/gt/1401.png"
        in foanet("check", "foanet_its", fails=True).text
    )


@pytest.mark.parametrize(("recipe", "count"), [("sid", 562), ("sid_fuji", 524)])
def test_the_real_sid_lists_are_read_with_a_bom_and_crlf(real_data, recipe, count):
    root = DATA / "SID"
    root.mkdir(parents=True)
    for path in (real_data / "SID").glob("*_test_list.txt"):
        text = path.read_text()
        (root / path.name).write_text(text, encoding="utf-8-sig", newline="\r\n")
        for name in (word for word in text.split() if "/" in word):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).touch()
    pairs = listed(recipe, "test")
    assert len(pairs) == count
    assert {100, 300} <= {round(pair.degraded.gain) for pair in pairs} <= set(range(301))
