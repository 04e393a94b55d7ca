"""Writes a pack, unless a whole and current one exists."""

import json
import logging
import os
import shutil
from collections.abc import Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import lmdb
import numpy as np
from filelock import FileLock

from foanet_plugin.datasets.pairs import ImageFile, digest
from foanet_plugin.datasets.storage import database
from foanet_plugin.datasets.storage.pack import MANIFEST, TILE, VERSION, Pack, tiles
from foanet_plugin.errors import ConfigError, DataError, FoanetError, examples
from foanet_plugin.jobs import threaded, track
from foanet_plugin.media.compression import compress
from foanet_plugin.media.pixels import convert, shrink

log = logging.getLogger(__name__)

_COMMIT_BYTES = 64 << 20
_SAMPLES = 12

_Entry = tuple[list[Any], str, dict[bytes, bytes]]


def ensure_pack(
    images: Sequence[ImageFile], folder: Path, storage: str = "raw", max_side: int | None = None
) -> Pack:
    """The pack of these images, in this order.

    Of several processes that ask at once, one writes it and the others wait for its lock.
    """
    if storage not in ("raw", "encoded"):
        raise ConfigError(f"storage is {storage!r}. Choose 'raw' or 'encoded'.")
    name = digest(storage, str(max_side), *(_identity(image) for image in images))
    try:
        statuses = (image.path.stat() for image in images)
        stamp = digest(*(f"{status.st_size} {status.st_mtime_ns}" for status in statuses))
        if pack := _current(folder, name, stamp):
            return pack
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f"{name}.lock"):
            if pack := _current(folder, name, stamp):
                return pack
            path = _make_room(folder, name)
            _write(images, path, stamp, storage, max_side)
            return Pack(path)
    except (OSError, lmdb.Error) as error:
        raise DataError(
            f"Cannot pack into {folder}: {error}. Check the images and the free space, or choose "
            "another folder with --cfg-options pack_dir=FOLDER."
        ) from error


def _identity(image: ImageFile) -> str:
    return repr({**vars(image), "path": os.path.abspath(image.path), "type": type(image).__name__})


def _current(folder: Path, name: str, stamp: str) -> Pack | None:
    for path in folder.glob(f"{name}*.lmdb"):
        try:
            pack = Pack(path)
        except DataError:
            continue
        if pack.stamp == stamp:
            return pack
        pack.release()
    return None


def _make_room(folder: Path, name: str) -> Path:
    """Delete outdated packs of these images, but for those in use, and return a free path."""
    for path in folder.glob(f"{name}*.partial"):
        shutil.rmtree(path, ignore_errors=True)
    for path in folder.glob(f"{name}*.lmdb"):
        log.info("The pack %s is damaged or its images have changed: packing again.", path)
        database.delete_unless_held(path)
    paths = (folder / f"{name}{f'-{number}' if number else ''}.lmdb" for number in count())
    return next(path for path in paths if not path.exists())


def _entry(storage: str, max_side: int | None, item: tuple[int, ImageFile]) -> _Entry | FoanetError:
    index, image = item
    try:
        source = image.read()
    except FoanetError as error:
        return error
    pixels = shrink(source, max_side) if max_side else source
    if storage == "encoded":
        pixels = pixels if pixels.dtype == np.uint8 else convert(pixels, np.uint16)
        original = image.path.read_bytes() if type(image) is ImageFile else None
        values = {b"%d" % index: compress(pixels, original)}
    else:
        parts = tiles(index, (0, 0, pixels.shape[0], pixels.shape[1]))
        values = {key: pixels[y : y + TILE, x : x + TILE].tobytes() for key, y, x in parts}
    return [*pixels.shape, pixels.dtype.str, *source.shape[:2]], digest(pixels), values


def _check_space(images: Sequence[ImageFile], folder: Path, storage: str, side: int | None) -> int:
    sampled = enumerate(images[:: -(-len(images) // _SAMPLES)])
    entries = [e for e in threaded(partial(_entry, storage, side), sampled) if isinstance(e, tuple)]
    pages = sum(len(value) // 4096 + 1 for entry in entries for value in entry[2].values())
    needed = int(1.05 * 4096 * pages / max(1, len(entries)) * len(images))
    if needed > (free := shutil.disk_usage(folder).free):
        smaller = "train_dataloader.dataset.storage=encoded (slower), " * (storage == "raw")
        raise DataError(
            f"Packing {len(images)} images needs about {needed / 1e9:.2f} GB, and {folder} has "
            f"{free / 1e9:.2f} GB free. Free some, or use --cfg-options with {smaller}"
            "train_dataloader.dataset.max_pairs=N or pack_dir=FOLDER."
        )
    return needed


def _write(
    images: Sequence[ImageFile], path: Path, stamp: str, storage: str, max_side: int | None
) -> None:
    unfinished = path.with_suffix(".partial")
    needed = _check_space(images, path.parent, storage, max_side)
    log.info("Packing %d images (about %.2f GB) into %s", len(images), needed / 1e9, path)
    try:
        with lmdb.open(str(unfinished), needed + _COMMIT_BYTES, sync=False, lock=False) as handle:
            shapes, digests, problems = [], [], []
            pending: dict[bytes, bytes] = {}
            size = 0
            entries = threaded(partial(_entry, storage, max_side), enumerate(images))
            for entry in track(entries, "Packing", len(images)):
                if isinstance(entry, FoanetError):
                    problems.append(entry)
                    if len(problems) > 5:
                        break
                    continue
                shapes.append(entry[0])
                digests.append(entry[1])
                pending |= entry[2]
                size += sum(map(len, entry[2].values()))
                if size > _COMMIT_BYTES:
                    _commit(handle, pending)
                    pending, size = {}, 0
            if problems:
                listed = examples(problems[:5], separator="\n  ")
                raise DataError(
                    f"Training data: some images cannot be used, among them:\n  {listed}"
                )
            manifest = dict(version=VERSION, storage=storage, stamp=stamp, images=shapes)
            pending[MANIFEST] = json.dumps(dict(manifest, fingerprint=digest(*digests))).encode()
            _commit(handle, pending)
            handle.sync(True)
        unfinished.rename(path)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def _commit(handle: Any, values: dict[bytes, bytes]) -> None:
    while True:
        try:
            with handle.begin(write=True) as transaction:
                transaction.cursor().putmulti(values.items())
            return
        except lmdb.MapFullError:
            handle.set_mapsize(2 * handle.info()["map_size"])
