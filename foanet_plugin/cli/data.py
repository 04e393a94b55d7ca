"""``foanet pack``, ``check``, ``config``, ``browse`` and ``synthesize``."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foanet_plugin.cli import arguments as shared
from foanet_plugin.cli import console
from foanet_plugin.errors import DataError, examples

if TYPE_CHECKING:
    from foanet_plugin.datasets import Pair


def add_commands(commands: Any) -> None:
    """Add this module's commands."""
    parser = shared.add_command(commands, "pack", pack)
    shared.add_config(parser)

    parser = shared.add_command(commands, "check", check)
    shared.add_config(parser)
    parser.add_argument("--sample", type=int, default=100, help="pairs read for the input's PSNR")

    shared.add_config(shared.add_command(commands, "config", config))

    parser = shared.add_command(commands, "browse", browse)
    shared.add_config(parser)
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="SHEET.png")
    parser.add_argument("--count", type=int, default=16, help="samples to show (default: 16)")

    parser = shared.add_command(commands, "synthesize", synthesize)
    shared.add_config(parser, optional=False)
    parser.add_argument("-o", "--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--test", action="store_true", help="write the test set instead")


def pack(arguments: argparse.Namespace) -> None:
    """Pack a config's training set into LMDB ahead of training."""
    from foanet_plugin.config import schema
    from foanet_plugin.engine.feeding import with_folders
    from foanet_plugin.registry import DATASETS

    settings = shared.settings_of(arguments, "train")
    schema.check(settings, ["train_dataloader.dataset.pairs"])
    data = DATASETS.build(with_folders(settings["train_dataloader"], settings)["dataset"])
    print(f"{len(data)} training and {len(data.held_out)} validation pairs are in {data.pack.path}")


def _datasets(settings: dict[str, Any], stage: str) -> dict[str, dict[str, Any]]:
    """The configs of a stage's data sets that list pairs, by the name that messages give them."""
    from foanet_plugin.config.schema import as_list

    label = dict(train="training", val="validation", test="test")[stage]
    given = [loader["dataset"] for loader in as_list(settings[f"{stage}_dataloader"])]
    names = (f"{label} {cfg.get('name') or n}" for n, cfg in enumerate(given, 1))
    return {
        name if len(given) > 1 else label: dict(data_root=settings["data_root"]) | cfg
        for name, cfg in zip(names, given, strict=True)
        if cfg.get("pairs")
    }


def _pairs(name: str, dataset: dict[str, Any]) -> list[Pair]:
    from foanet_plugin.datasets.pairs import list_pairs

    return list_pairs(dataset["pairs"], Path(dataset["data_root"]).expanduser(), name)


def check(arguments: argparse.Namespace) -> None:
    """Check a config's data: pairs, sizes, input PSNR, and scenes on both sides of a split."""
    from foanet_plugin.config import schema
    from foanet_plugin.datasets import inspection, scenes

    settings = shared.settings_of(arguments, "train")
    schema.check(settings)
    datasets = {k: v for s in ("train", "val", "test") for k, v in _datasets(settings, s).items()}
    splits, problems = {}, []
    table = [["split", "pairs", "scenes", "input PSNR", "sizes"]]
    for name, dataset in datasets.items():
        try:
            pairs = splits[name] = _pairs(name, dataset)
            found = inspection.summarise(pairs, name, max(1, arguments.sample))
        except DataError as error:
            problems.append(str(error))
            continue
        sizes = examples((f"{width}x{height} ({n})" for (height, width), n in found.sizes), 3)
        table.append([name, str(found.pairs), str(found.scenes), f"{found.input_psnr:.2f}", sizes])
    console.print_table(table)
    training = splits.pop("training", [])
    if len({pair.scene for pair in training}) > 1:
        used = scenes.at_most(training, datasets["training"].get("max_pairs"))
        kept, held = scenes.split(used, datasets["training"].get("hold_out", 0))
        print(f"The recipe trains on {len(kept)} pairs and holds out {len(held)}, by scene.")
    for name, pairs in splits.items() if training and not problems else ():
        if twins := inspection.shared_scenes(training, pairs):
            listed = examples((" and ".join(twin) for twin in twins), separator="\n  ")
            problems.append(
                f"{len(twins)} {name} image(s) show training scenes:\n  {listed}\n"
                "Leave them out with train_dataloader.dataset.pairs.exclude."
            )
        else:
            print(f"No scene is in both the training and the {name} set.")
    if problems:
        raise DataError("\n".join(problems))


def config(arguments: argparse.Namespace) -> None:
    """Print a config with its bases, defaults and options resolved."""
    from foanet_plugin.config import schema
    from foanet_plugin.engine.assembly import config_text

    settings = shared.settings_of(arguments, "train")
    schema.check(settings)
    print(config_text(settings), end="")


def browse(arguments: argparse.Namespace) -> None:
    """Picture a run's first samples exactly as the network gets them."""
    from foanet_plugin.report.sheet import write_sheet

    write_sheet(arguments.out, shared.settings_of(arguments, "train"), arguments.count)
    print(f"Wrote {arguments.out}: each input is above its target.")


def synthesize(arguments: argparse.Namespace) -> None:
    """Write a config's synthetic pairs out in the ITS layout."""
    from foanet_plugin.config import schema
    from foanet_plugin.datasets.samples import checked_sizes
    from foanet_plugin.datasets.writing import write_its_layout

    stage = "test" if arguments.test else "train"
    settings = shared.settings_of(arguments, stage)
    schema.check(settings, [f"{stage}_dataloader.dataset.pairs"])
    ((name, dataset),) = _datasets(settings, stage).items()
    pairs = _pairs(name, dataset)
    checked_sizes(pairs, name)
    write_its_layout(pairs, arguments.out)
    print(f"Wrote {len(pairs)} pairs to {arguments.out}")
