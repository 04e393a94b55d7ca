"""Writes a data set out in the layout of RESIDE ITS."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from foanet_plugin.datasets.pairs import Pair
from foanet_plugin.errors import DataError
from foanet_plugin.jobs import threaded, track
from foanet_plugin.media.images import Picture, write_picture


def write_its_layout(pairs: Sequence[Pair], folder: Path) -> None:
    """Write ``clear/N.png`` and ``hazy/N_K.png``. The folder appears only when it is complete."""
    if folder.exists() and any(folder.iterdir()):
        raise DataError(f"{folder} is not empty. Choose another folder, or delete it.")
    unfinished = folder.absolute().with_name(f".{folder.name}.partial")
    for leftover in unfinished.glob("*/*.png"):
        leftover.unlink()
    numbers = {image: n for n, image in enumerate(dict.fromkeys(p.clean for p in pairs), 1)}
    copies: Counter[int] = Counter()
    jobs = []
    for pair in pairs:
        copies[numbers[pair.clean]] += 1
        jobs.append((pair, numbers[pair.clean], copies[numbers[pair.clean]]))

    def write(job: tuple[Pair, int, int]) -> None:
        pair, number, copy = job
        sample = pair.read()
        write_picture(unfinished / "hazy" / f"{number}_{copy}.png", Picture(sample["degraded"]))
        if copy == 1:
            write_picture(unfinished / "clear" / f"{number}.png", Picture(sample["clean"]))

    for _ in track(threaded(write, jobs), "Writing", len(jobs)):
        pass
    unfinished.replace(folder)
