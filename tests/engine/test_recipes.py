"""Every shipped recipe trains two steps and tests on a small replica of its real layout."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import ROOT, hazed, photo, save, write_pairs
from mmengine.config import Config

from foanet_plugin.config import shipped_configs
from foanet_plugin.config.schema import as_list
from foanet_plugin.media.raw import develop, raw_size
from foanet_plugin.networks import MobileNetFeatures
from foanet_plugin.registry import DATA_SAMPLERS, DATASETS, LOOPS
from foanet_plugin.weights import read_weights

DATA = Path("data")
TRAIN, TEST = [5, 8, 12], [1400, 1401]


def write_dng(path, light, black=512):
    """A real raw file: an RGGB mosaic of linear light in [0, 1]."""
    mosaic = light[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = light[::2, ::2, 0], light[1::2, 1::2, 2]
    tags = [
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50714, "H", 1, black),
        (50717, "H", 1, 16383),
        (50728, "2I", 3, (1, 1) * 3),
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    values = np.rint(black + mosaic * (16383 - black)).astype(np.uint16)
    tifffile.imwrite(path, values, photometric=32803, extratags=tags)


def sid(camera, suffix):
    for split, scenes in dict(train=["00001", "00002"], val=["20005"], test=["10003"]).items():
        lines = []
        for scene in scenes:
            short = f"./{camera}/short/{scene}_00_0.1s.{suffix}"
            long = f"./{camera}/long/{scene}_00_10s.{suffix}"
            write_dng(DATA / "SID" / long, photo(int(scene)) / 255)
            write_dng(DATA / "SID" / short, photo(int(scene)) / 25500)
            lines.append(f"{short} {long} ISO200 F8\n")
        (DATA / "SID" / f"{camera}_{split}_list.txt").write_text("".join(lines))


def sid_rgb():
    for scene in ("00001", "00002", "10003"):
        for side, name, divisor in (("short", "0.04s", 8), ("long", "10s", 1)):
            path = DATA / f"SID/{side}_sid2/{scene}/{scene}_00_{name}.npy"
            path.parent.mkdir(parents=True)
            np.save(path, photo(int(scene))[..., ::-1] // divisor)


def pairs(folder, degraded, clean, ids=TRAIN):
    return lambda: write_pairs(DATA / folder, degraded, clean, ids)


def photos(pattern, ids=TRAIN):
    return lambda: [save(DATA / pattern.format(n), photo(n)) for n in ids]


def both(train, test, degraded, clean):
    return [pairs(train, degraded, clean), pairs(test, degraded, clean, TEST)]


INDOOR = pairs("RESIDE/SOTS/SOTS/nyuhaze500", "hazy/{}_1.png", "gt/{}.png", TEST)
OUTDOOR = pairs("RESIDE/SOTS/outdoor", "hazy/{:04}_0.8_0.2.jpg", "clear/{:04}.png", [1, 2])
ITS = [pairs("RESIDE/ITS_v2", "hazy/{}_1_0.90179.png", "clear/{}.png"), INDOOR]
OTS = [pairs("RESIDE/OTS_BETA", "haze/{:04}_0.8_0.04.jpg", "clear/{:04}.jpg"), OUTDOOR]
NYU = [photos("NYU/images/{:05}.jpg"), photos("NYU/depth/{:05}.png")]
DENSE = [pairs("Dense_Haze_NTIRE19", "hazy/{:02}_hazy.png", "GT/{:02}_GT.png", [*TRAIN, 51])]
OWN = [pairs("own", "in/{}.png", "out/{}.png")]
FOG = [photos("fog/train/{}.jpg")]
LAYOUTS = {
    "foanet_its": ITS,
    "foanet_rt_its": ITS,
    "foanet_ots": OTS,
    "foanet_rt_ots": OTS,
    "foanet_nyu": [*NYU, INDOOR],
    "foanet_paper": [*NYU, INDOOR],
    "foanet_rt_indoor": [*NYU, INDOOR],
    "foanet_rt_general": [
        OUTDOOR, *FOG, photos("fog/val/{}.jpg"), pairs("Dense-Haze-320px", "{}_hazy.png", "{}_GT.png"),
        photos("NYU/images/{:05}.jpg", [5, 1345]), photos("NYU/depth/{:05}.png", [5, 1345]),
        *(photos(f"{top}/{part}/{{}}.png", [1]) for top in ("photos", "photos-depth") for part in ("scenes", "skies", "val")),
        *(pairs(f"real-pairs/{name}", "hazy/{}.png", "clear/{}.png", [1, 8, 10, 21, 26, 41, 51]) for name in ("O-HAZE", "I-HAZE", "NH-HAZE", "NH-HAZE2")),
    ],
    "foanet_adapt": [*FOG, *OWN],
    **{
        f"foanet_reside_{name.lower()}": both(
            f"RESIDE-{name}/train", f"RESIDE-{name}/test", "hazy/{}_1.png", "GT/{}_1.png"
        )
        for name in ("IN", "OUT", "6K")
    },
    "foanet_ohaze": [pairs("# O-HAZY NTIRE 2018", "hazy/{}_outdoor_hazy.JPG", "GT/{}_outdoor_GT.jpg", [*TRAIN, 41])],
    "foanet_ihaze": [pairs("# I-HAZY NTIRE 2018", "hazy/{}_indoor_hazy.jpg", "GT/{}_indoor_GT.jpg", [*TRAIN, 31])],
    "foanet_nhhaze": [pairs("NH-HAZE/NH-HAZE", "{:02}_hazy.png", "{:02}_GT.png", [*TRAIN, 55])],
    **dict.fromkeys(["foanet_dense_haze", "no_curriculum", "no_gradient_loss", "no_contrast_loss"], DENSE),
    "foanet_sid": [lambda: sid("Sony", "ARW")],
    "foanet_sid_fuji": [lambda: sid("Fuji", "RAF")],
    "foanet_sid_rgb": [sid_rgb],
    "foanet_lol": both("LOL/our485", "LOL/eval15", "low/{}.png", "high/{}.png"),
    "foanet_polyu": [pairs("PolyU/CroppedImages", "Sony_4_200_3200_{}_3_real.JPG", "Sony_4_200_3200_{}_3_mean.JPG", ["toy", "plant", "door"])],
    "foanet_gopro": both("GOPRO_Large/train", "GOPRO_Large/test", "G{}/blur/000001.png", "G{}/sharp/000001.png"),
    "foanet_deblur": [photos("sharp/train/{}.jpg"), photos("sharp/test/{}.jpg", TEST)],
    "foanet_demo": [photos("train/{}.png"), photos("test/{}.png", TEST)],
    "foanet_custom": OWN,
    "foanet_rt_custom": OWN,
}  # fmt: skip
CLEAN = [photos(f"clean/{split}/{{}}.png") for split in ("train", "val", "test")]
LAYOUTS |= dict(
    foanet_denoise=[*CLEAN, *LAYOUTS["foanet_polyu"]],
    foanet_deblur_fast=CLEAN,
    foanet_lowlight=[
        *LAYOUTS["foanet_lol"],
        pairs("LOL/our485", "low/{}.png", "high/{}.png", [57]),
        *(photos(f"well-lit/{split}/{{}}.png") for split in ("train", "val")),
    ],
)
LAYOUTS |= {f"short_{task}": LAYOUTS[f"foanet_{task}"] for task in ("lol", "polyu", "deblur")}
LAYOUTS |= {f"gpu_{name}": LAYOUTS[f"foanet_{name}"] for name in ("paper", "denoise")}
LAYOUTS |= {f"gpu_{name}": LAYOUTS[f"foanet_rt_{name}"] for name in ("general", "indoor")}
LAYOUTS |= dict(gpu_deblur=CLEAN, short_ablation=LAYOUTS["foanet_nhhaze"])
LAYOUTS |= dict(foanet_real_pairs=LAYOUTS["foanet_rt_general"])
RECIPES = [name for name, path in shipped_configs().items() if path.parent.name != "mmagic"]
QUICK = ["train_cfg.max_iters=2", "train_dataloader.batch_size=2", "train_dataloader.num_workers=0"]


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_trains_and_tests(foanet, recipe, monkeypatch):
    monkeypatch.setattr(MobileNetFeatures, "init_weights", lambda _: None)  # No download.
    for write in LAYOUTS[recipe]:
        write()
    own = ["--degraded", "data/own/in", "--clean", "data/own/out"] * (OWN[0] in LAYOUTS[recipe])
    crop = ["train_dataloader.dataset.crop=40"] * ("_rt_" not in recipe)
    text = foanet("train", recipe, *own, "--cfg-options", *QUICK, *crop).text
    assert "Validation at step 2" in text
    foanet("test", recipe, f"work_dirs/{recipe}/iter_2.pth", *own)
    written = json.loads(Path(f"work_dirs/{recipe}/metrics.json").read_text())
    for results in written["sets"].values() if "sets" in written else [written]:
        assert 3 < results["psnr"] < 60 and len(results["images"]) == results["count"] > 0


@pytest.mark.parametrize("recipe", [name for name in RECIPES if OWN[0] not in LAYOUTS[name]])
def test_a_recipe_is_an_ordinary_mmengine_config(recipe):
    cfg = Config.fromfile(shipped_configs()[recipe])
    assert cfg.default_scope == "foanet_plugin" and cfg.default_hooks.checkpoint.type
    for stage in ("train", "val", "test"):
        loader = as_list(cfg[f"{stage}_dataloader"])[0]
        assert LOOPS.get(cfg[f"{stage}_cfg"].type) and DATASETS.get(loader.dataset.type)
        assert DATA_SAMPLERS.get(loader.sampler.type)


def test_an_amplified_short_exposure_develops_like_the_long_one():
    light = photo() / 255 * 0.8
    write_dng(Path("long.ARW"), light)
    write_dng(Path("short.ARW"), light / 20)
    long, short = develop(Path("long.ARW")), develop(Path("short.ARW"), gain=20)
    assert long.dtype == np.uint16 and long.shape[:2] == raw_size(Path("long.ARW"))
    assert np.abs(long / 65535 - short / 65535).mean() < 0.005 < long.std() / 65535


def test_a_real_raw_file_develops(real_data):
    path = real_data / "raw/colorchart.dng"
    plain, bright = develop(path), develop(path, gain=2)
    assert plain.shape[:2] == raw_size(path) and bright.mean() > 1.2 * plain.mean()


def test_two_folders_of_grey_16_bit_images_fine_tune_a_shipped_model(foanet):
    for number in TRAIN:
        grey = photo(number)[..., 0].astype(np.uint16) * 257
        save(f"clean/{number}.png", grey)
        save(f"dim/{number}.tif", grey // 2)
    words = "--degraded", "dim", "--clean", "clean", "--weights", "general", "--work-dir", "run"
    assert "Weights: general" in foanet("train", *words, "--cfg-options", *QUICK).text
    assert "RealTimeFOANet" in foanet("models", "run/best.safetensors").text


def test_hazy_photographs_alone_adapt_a_dehazing_model(foanet):
    for number in TRAIN:
        save(f"my [fog]/{number}.JPG", hazed(photo(number)))
    words = "train", "--degraded", "my [fog]"
    assert "--weights general" in foanet(*words, fails=True).text
    foanet(*words, "--weights", "general", "--cfg-options", *QUICK)
    before, after = (
        read_weights(w).state for w in ("general", "work_dirs/foanet_adapt/best.safetensors")
    )
    assert 0 < max((before[key] - after[key]).abs().max() for key in before) < 0.01
    other = ROOT / "tests/released/format1/run/best.safetensors"
    assert "Only dehazing" in foanet(*words, "--weights", other, fails=True).text


def test_the_plugin_example(foanet):
    OWN[0]()
    rows = "".join(f"own/in/{n}.png,own/out/{n}.png,{n}\n" for n in TRAIN)
    for name in ("train.csv", "test.csv"):
        (DATA / name).write_text("degraded,clean,scene\n" + rows)
    config = ROOT / "examples/plugin/my_config.py"
    assert (
        "loss_spectrum"
        in foanet("train", config, "--cfg-options", *QUICK, "train_dataloader.dataset.crop=24").text
    )
    text = foanet("test", config, "work_dirs/my_config/best.safetensors").text
    assert "3 images" in text and "WORSTERROR" in text
    foanet(
        "restore",
        "data/own/in",
        "-o",
        "out",
        "--weights",
        "work_dirs/my_config/iter_2.pth",
        "--import",
        "my_components",
    )
    assert len(list(Path("out").glob("*.png"))) == 3


def test_the_demo(foanet):
    assert "restored" in foanet("demo", "--steps", 2).text
    assert Path("work_dirs/demo/before_after.png").stat().st_size > 10_000
