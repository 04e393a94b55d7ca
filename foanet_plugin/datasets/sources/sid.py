"""See in the Dark: its raw files, and the RGB copy that many users have instead."""

import re
from dataclasses import dataclass
from pathlib import Path

from foanet_plugin import files
from foanet_plugin.datasets import scenes
from foanet_plugin.datasets.pairs import HeaderlessImage, ImageFile, Pair, PairSource, Size
from foanet_plugin.datasets.sources.locating import Names, as_list, locate
from foanet_plugin.errors import DataError, examples
from foanet_plugin.media import raw
from foanet_plugin.media.pixels import Pixels
from foanet_plugin.registry import DATASETS

MAX_GAIN = 300.0
_SOURCE = "See in the Dark is at https://github.com/cchen156/Learning-to-See-in-the-Dark."
_NAME = r"\S*?([^/\s]+/[^/\s]+/(\d+)_\d+_(\d+(?:\.\d+)?)s\.\w+)"
_LINE = re.compile(rf"\s*{_NAME}\s+{_NAME}", re.IGNORECASE)


@dataclass(frozen=True)
class RawFile(ImageFile):
    """A camera raw file, amplified by ``gain`` and developed to 16 bits."""

    gain: float = 1.0

    def read(self) -> Pixels:
        return raw.develop(self.path, self.gain)

    def size(self) -> Size:
        return raw.raw_size(self.path)


@dataclass(frozen=True)
class ArrayFile(HeaderlessImage):
    """An ``.npy`` image."""

    def read(self) -> Pixels:
        return raw.read_bgr_array(self.path)


@DATASETS.register_module()
class SIDRaw(PairSource):
    """The pairs of a list file. Short exposures are amplified to match the long ones.

    Args:
        camera: ``Sony`` or ``Fuji``.
        splits: Which of the camera's list files to read: ``train``, ``val`` or ``test``.
        folder: Where the list files and the camera's folder are, under the data root.
        exclude: Scenes to leave out.
    """

    def __init__(
        self, camera: str, splits: Names, folder: Names = "SID", exclude: str | None = None
    ) -> None:
        self.camera, self.splits, self.folder, self.exclude = camera, splits, folder, exclude

    def pairs(self, data_root: Path) -> list[Pair]:
        root = locate(data_root, self.folder, _SOURCE)
        present: dict[str, list[Path]] = {}
        for path in files.walk(root, {".arw", ".raf", ".txt"}):
            key = path.name if path.suffix.lower() == ".txt" else "/".join(path.parts[-3:])
            present.setdefault(key.casefold(), []).append(path)

        def find(name: str) -> Path:
            paths = present.get(name.casefold(), [root / name])
            if len(paths) > 1:
                raise DataError(f"more than one file could be meant: {examples(paths)}. Keep one.")
            return paths[0]

        pairs = []
        for split in as_list(self.splits):
            for short, scene, seconds, long, _, long_seconds in _read_list(
                find(f"{self.camera}_{split}_list.txt")
            ):
                gain = min(float(long_seconds) / float(seconds), MAX_GAIN)
                degraded = RawFile(find(short), gain=gain)
                pairs.append(Pair(Path(short).stem, scene, RawFile(find(long)), degraded))
        pairs = scenes.select(pairs, None, self.exclude)
        paths = dict.fromkeys(image.path for pair in pairs for image in pair.images.values())
        if missing := [path for path in paths if not path.is_file()]:
            raise DataError(
                f"{len(missing)} files in the list are missing: {examples(missing)}. {_SOURCE}"
            )
        return pairs


def _read_list(path: Path) -> list[tuple[str, ...]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise DataError(f"cannot read {path} as UTF-8 text: {error}. {_SOURCE}") from error
    rows = []
    for number, line in enumerate(text.replace("\\", "/").splitlines(), 1):
        if found := _LINE.match(line):
            rows.append(found.groups())
        elif line.strip():
            raise DataError(
                f"line {number} of {path} is {line!r}. Each line starts like "
                "./Sony/short/10003_00_0.04s.ARW ./Sony/long/10003_00_10s.ARW"
            )
    return rows


@DATASETS.register_module()
class SIDArrays(PairSource):
    """The RGB copy: ``short_sid2/SCENE/*.npy`` against the first file of ``long_sid2/SCENE``.

    Args:
        test: Take the scenes that start with 1, or else all the others.
        folder: Where ``short_sid2`` and ``long_sid2`` are, under the data root.
    """

    def __init__(self, test: bool, folder: Names = "SID") -> None:
        self.test, self.folder = test, folder

    def pairs(self, data_root: Path) -> list[Pair]:
        short, long = (
            locate(data_root, [f"{name}/{side}_sid2" for name in as_list(self.folder)], _SOURCE)
            for side in ("short", "long")
        )
        clean = {path.parent.name: ArrayFile(path) for path in files.walk(long, {".npy"})[::-1]}
        paths = [p for p in files.walk(short, {".npy"}) if (p.parent.name[0] == "1") == self.test]
        if not paths:
            raise DataError(f"{short} has no scenes of this split. Test scenes start with 1.")
        if missing := [path for path in paths if path.parent.name not in clean]:
            raise DataError(
                f"no long exposure in {long} for {examples(missing)}. Add them, or remove these."
            )
        return [Pair(p.stem, p.parent.name, clean[p.parent.name], ArrayFile(p)) for p in paths]
