import json
import os
import pickle
import shutil
from pathlib import Path

import cv2
import lmdb
import numpy as np
import psutil
import pytest
from helpers import photo, save, write_pairs

from foanet_plugin.datasets import ImageFile, LmdbPairs
from foanet_plugin.datasets.samples import TrainingSet
from foanet_plugin.datasets.storage import database
from foanet_plugin.datasets.storage.building import ensure_pack
from foanet_plugin.datasets.storage.pack import Pack
from foanet_plugin.engine import StreamSampler
from foanet_plugin.errors import DataError

PACKS = Path("packs")


def pack_of(pixels, storage="raw"):
    return ensure_pack([ImageFile(Path(save("a.png", pixels)))], PACKS, storage)


@pytest.mark.parametrize("storage", ["raw", "encoded"])
@pytest.mark.parametrize(("dtype", "channels"), [(np.uint8, 3), (np.uint16, 3), (np.uint16, 1)])
def test_any_crop_comes_back_exactly(storage, dtype, channels):
    rng = np.random.default_rng(0)
    pixels = rng.integers(0, np.iinfo(dtype).max, (530, 300, channels), dtype)
    pack = pickle.loads(pickle.dumps(pack_of(pixels, storage)))
    for top, left, height, width in [(0, 0, 530, 300), (255, 255, 2, 2), (200, 256, 330, 44)]:
        expected = pixels[top : top + height, left : left + width]
        assert np.array_equal(pack.read(0, (top, left, height, width)), expected)


def test_format_1_opens():
    manifest = dict(
        version=1, storage="raw", stamp="", fingerprint="", images=[[1, 2, 1, "<u2", 1, 2]]
    )
    with lmdb.open("v1.lmdb") as handle, handle.begin(write=True) as transaction:
        transaction.put(b"manifest", json.dumps(manifest).encode())
        transaction.put(b"0/0/0", b"\x01\x00\x00\x01")
    assert Pack(Path("v1.lmdb")).read(0, (0, 0, 1, 2)).ravel().tolist() == [1, 256]


def test_a_current_pack_is_reused_and_a_stale_one_is_not():
    first = pack_of(photo(0))
    written = (first.path / "data.mdb").stat().st_mtime_ns
    again = ensure_pack([ImageFile(Path("a.png"))], PACKS)
    assert (again.path / "data.mdb").stat().st_mtime_ns == written
    assert np.array_equal(pack_of(photo(1)).read(0, (0, 0, 36, 48)), photo(1))


def test_an_outdated_pack_is_deleted_only_when_nothing_reads_or_maps_it(monkeypatch):
    remove, box = shutil.rmtree, (0, 0, 36, 48)

    def remove_like_nfs(path, **options):
        mapped = [region.path for region in psutil.Process().memory_maps()]
        assert str(path.absolute() / "data.mdb") not in mapped
        remove(path, **options)

    monkeypatch.setattr(shutil, "rmtree", remove_like_nfs)
    first, second = pack_of(photo(0)), pack_of(photo(1))
    first.reopen()
    assert np.array_equal(first.read(0, box), photo(0))
    assert np.array_equal(second.read(0, box), photo(1))
    del first, second
    third = pack_of(photo(2))
    assert list(PACKS.glob("*.lmdb")) == [third.path]


@pytest.mark.parametrize("damage", ["truncated", "unfinished"])
def test_a_damaged_pack_is_rebuilt(damage):
    path = pack_of(photo(0, 300, 300)).path
    database.close(path)
    if damage == "truncated":
        os.truncate(path / "data.mdb", 50_000)
    else:
        with lmdb.open(str(path)) as handle, handle.begin(write=True) as transaction:
            transaction.delete(b"manifest")
    with pytest.raises(DataError, match=damage):
        Pack(path)
    pack = ensure_pack([ImageFile(Path("a.png"))], PACKS)
    assert np.array_equal(pack.read(0, (0, 0, 300, 300)), photo(0, 300, 300))


def test_a_full_disk_is_noticed_first(monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(DataError, match="storage=encoded"):
        pack_of(photo())


def test_bad_images_are_named_before_the_first_step(foanet, training, reside):
    broken = reside / "ITS_v2/hazy/2_1_0.90179.png"
    broken.write_bytes(broken.read_bytes()[:900])
    assert str(broken) in foanet(*training("run", 1), fails=True).text
    assert not list(Path("work_dirs/packs").glob("*.lmdb"))
    save(broken, photo(0, 20, 20))
    assert f"{broken} is 20x20 but" in foanet(*training("run", 1), fails=True).text


def test_pack_stores_each_clean_image_once_and_leaves_the_source_alone(foanet, reside):
    write_pairs(reside, "ITS_v2/hazy/{}_2_0.8.png", "ITS_v2/clear/{}.png", range(1, 8))
    before = sorted(reside.rglob("*"))
    text = foanet("pack", "foanet_its").text
    assert "Packing 21 images" in text and "asks for 8000 pairs; using all 14" in text
    assert sorted(reside.rglob("*")) == before


def test_samples_are_aligned_padded_and_a_function_of_their_position():
    for number in range(5):
        for side in "ab":
            save(f"{side}/{number}.png", photo(number, 60, 20))
    dataset = dict(type="TwoFolders", degraded="a", clean="b")
    data = TrainingSet(dataset, Path(), PACKS, crop=32, transforms=dict(f=dict(type="RandomFlip")))

    def at(position):
        return data[next(StreamSampler(data, seed=0).stream(position))]

    sample = at(10**9)
    assert sample["clean"].shape == (3, 32, 32)
    assert np.array_equal(sample["clean"], sample["degraded"])
    assert not np.array_equal(at(10**9 + 5)["clean"], sample["clean"])
    assert np.array_equal(at(10**9)["clean"], sample["clean"])
    assert len({data[0]["clean"].tobytes() for _ in range(5)}) > 1  # As other samplers ask.


def foreign_lmdb(name, values):
    with lmdb.open(name) as handle, handle.begin(write=True) as transaction:
        for key, value in values.items():
            transaction.put(key.encode(), value)


def test_basicsr_lmdbs_keep_dotted_keys_and_channel_order(foanet):
    encoded = [cv2.imencode(".png", photo(n)[..., ::-1])[1].tobytes() for n in range(3)]
    foreign_lmdb("lq.lmdb", {f"{n}_1_0.9": encoded[n] for n in range(3)})
    foreign_lmdb("gt.lmdb", {f"{n}": encoded[n] for n in range(3)})
    pair = LmdbPairs("lq.lmdb", "gt.lmdb").pairs(Path())[1]
    assert pair.name == "1_1_0.9" and np.array_equal(pair.read()["clean"], photo(1))
    assert "2 training" in foanet("pack", "--degraded", "lq.lmdb", "--clean", "gt.lmdb").text


def test_pickles_in_lmdb_are_refused_and_a_mistyped_path_creates_nothing():
    foreign_lmdb("p.lmdb", dict(a=pickle.dumps(photo())))
    with pytest.raises(DataError, match="Pickled"):
        LmdbPairs("p.lmdb", "p.lmdb").pairs(Path())
    with pytest.raises(DataError, match="not a whole LMDB"):
        LmdbPairs("typo.lmdb", "p.lmdb").pairs(Path())
    assert not Path("typo.lmdb").exists()
