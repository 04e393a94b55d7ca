"""The rows of a comparison: the untouched input, weights, and folders of results."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import torch

from foanet_plugin.comparison.sets import ComparedSet
from foanet_plugin.datasets.pairs import ImageFile, Pair
from foanet_plugin.datasets.sources.matching import images_in, scene_name
from foanet_plugin.errors import ConfigError, DataError, examples, require
from foanet_plugin.inference import Restorer
from foanet_plugin.media.pixels import Pixels, to_rgb
from foanet_plugin.weights import read_weights, shipped

INPUT = "Input"


class Run:
    """One way to get results. This one leaves the input as it is."""

    def covers(self, test: ComparedSet) -> bool:
        """Whether it has results for this set."""
        return True

    def files(self, test: ComparedSet) -> list[Path]:
        """Every file that its scores on this set depend on."""
        return [image.path for pair in test.pairs for image in pair.images.values()]

    def result(self, test: ComparedSet, pair: Pair, degraded: Pixels) -> Pixels:
        """The RGB result for one pair."""
        return degraded


class WeightsRun(Run):
    """Anything that ``Restorer`` loads."""

    def __init__(self, source: str, device: torch.device) -> None:
        weights = read_weights(source)
        self.restorer = Restorer(source, device)
        self._files = [Path(weights.source)]
        if weights.graph:  # Its tensors may lie beside it.
            graph = require("onnx", "onnx").load(weights.graph, "protobuf", False).graph
            entries = (entry for tensor in graph.initializer for entry in tensor.external_data)
            beside = {entry.value for entry in entries if entry.key == "location"}
            self._files += [weights.graph.parent / name for name in sorted(beside)]

    def files(self, test: ComparedSet) -> list[Path]:
        return super().files(test) + self._files

    def result(self, test: ComparedSet, pair: Pair, degraded: Pixels) -> Pixels:
        return self.restorer(degraded)


class FolderRun(Run):
    """Saved results, named after their inputs. Each set may have a folder of its name inside."""

    def __init__(self, folder: Path, tests: Sequence[ComparedSet]) -> None:
        self._found: dict[ComparedSet, dict[str, Path]] = {}
        homes = {test: folder / test.name for test in tests if (folder / test.name).is_dir()}
        owners: dict[Path, ImageFile] = {}
        for test, home in (homes or dict.fromkeys(tests, folder)).items():
            if found := _results_in(home, test):
                self._found[test] = found
            for pair in test.pairs if found else ():
                source = pair.degraded or pair.clean
                if owners.setdefault(found[pair.name], source) != source:
                    raise DataError(
                        f"{found[pair.name]} could belong to two sets. Put the results in folders "
                        f"named {examples(each.name for each in tests)}."
                    )
        if not self._found:
            raise DataError(
                f"{folder} holds no results for these sets. Name each after its input, such as "
                f"{tests[0].pairs[0].name}.png."
            )

    def covers(self, test: ComparedSet) -> bool:
        return test in self._found

    def files(self, test: ComparedSet) -> list[Path]:
        return super().files(test) + list(self._found.get(test, {}).values())

    def result(self, test: ComparedSet, pair: Pair, degraded: Pixels) -> Pixels:
        pixels = to_rgb(ImageFile(path := self._found[test][pair.name]).read())
        if pixels.shape != degraded.shape:
            sizes = ("{1}x{0}".format(*x.shape) for x in (pixels, degraded))
            raise DataError("{} is {}, not {}. Save it at its input's size.".format(path, *sizes))
        return pixels


Rows = dict[str, list[Run]]


def gather(
    given: Sequence[tuple[str | None, str]], tests: Sequence[ComparedSet], device: torch.device
) -> Rows:
    """Each row's runs, after the input's. Sources that are given one name are its seeds."""
    if len(set(given)) < len(given) or any(name == INPUT for name, _ in given):
        raise ConfigError(f"Give each method once, and name none of them {INPUT!r}.")
    taken = {INPUT, *(name for name, _ in given)}
    unnamed = [source for name, source in given if not name]
    rows: Rows = {INPUT: [Run()]}
    for name, source in given:
        if not name:  # The shortest label that no other row could have.
            others = {label for other in unnamed if other != source for label in _labels(other)}
            free = (label for label in _labels(source) if label not in others | taken)
            name = next(free, f"{source} (method)" if source in taken else source)
        is_folder = source not in shipped() and Path(source).is_dir()
        run = FolderRun(Path(source), tests) if is_folder else WeightsRun(source, device)
        rows.setdefault(name, []).append(run)
    return rows


def _labels(source: str) -> list[str]:
    path = Path(source).absolute()
    parts = (path.with_suffix("") if path.is_file() else path).parts
    return ["/".join(parts[-length:]) for length in range(1, min(len(parts), 4))]


def _results_in(folder: Path, test: ComparedSet) -> dict[str, Path]:
    """A result for every pair, or for none. Its name may add an ending, as in ``1400_1_FFA``."""
    known = {scene_name(pair.name): pair.name for pair in test.pairs}
    known |= {pair.name: pair.name for pair in test.pairs}
    found, exact = defaultdict(list), {}
    for name, path in images_in(folder).items():
        ends = [len(name), *(mark.start() for mark in re.finditer(r"[-_. ]", name))]
        stems = [name[:end] for end in sorted(ends, reverse=True)]
        keys = (key for stem in stems for key in (stem, scene_name(stem), Path(stem).name))
        if owner := next((known[key] for key in keys if key in known), None):
            found[owner].append(path)
            if name == owner:
                exact[owner] = [path]
    found.update(exact)  # The others are for images that this set leaves out.
    if twins := [" and ".join(map(str, paths)) for paths in found.values() if len(paths) > 1]:
        raise DataError(f"Several results fit one input: {examples(twins, 3, '; ')}. Keep one.")
    if found and (missing := [pair.name for pair in test.pairs if pair.name not in found]):
        raise DataError(
            f"{folder} has no result for {len(missing)} of the images of {test.name}: "
            f"{examples(missing)}. Add them, as a mean over fewer images cannot be compared."
        )
    return {pair.name: found[pair.name][0] for pair in test.pairs} if found else {}
