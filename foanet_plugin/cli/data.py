"""``foanet pack``, ``check`` and ``synthesize``."""

import argparse
from pathlib import Path
from typing import Any

from foanet_plugin.cli import arguments as shared
from foanet_plugin.cli import console
from foanet_plugin.errors import DataError, examples


def add_commands(commands: Any) -> None:
    """Add this module's commands."""
    parser = shared.add_command(commands, "pack", pack)
    shared.add_config(parser)

    parser = shared.add_command(commands, "check", check)
    shared.add_config(parser)
    parser.add_argument("--sample", type=int, default=100, help="pairs read for the input's PSNR")

    parser = shared.add_command(commands, "synthesize", synthesize)
    shared.add_config(parser, optional=False)
    parser.add_argument("-o", "--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--test", action="store_true", help="write the test set instead")


def pack(arguments: argparse.Namespace) -> None:
    """Pack a config's training set into LMDB ahead of training."""
    from foanet_plugin.engine import sections

    settings = shared.settings_of(arguments, "train_dataset")
    sections.check_sections(settings, sections.FOR_TRAINING)
    data = sections.training_set(settings)
    print(f"{len(data)} training and {len(data.held_out)} validation pairs are in {data.pack.path}")


def check(arguments: argparse.Namespace) -> None:
    """Check a config's data: pairs, sizes, input PSNR, and scenes on both sides of a split."""
    from foanet_plugin.datasets import inspection, scenes
    from foanet_plugin.datasets.pairs import list_pairs
    from foanet_plugin.engine import sections

    settings = shared.settings_of(arguments, "train_dataset")
    sections.check_sections(settings, ())
    splits, problems = {}, []
    table = [["split", "pairs", "scenes", "input PSNR", "sizes"]]
    for name, key in (("training", "train_dataset"), ("test", "test_dataset")):
        if settings[key] is None:
            continue
        try:
            pairs = splits[name] = list_pairs(settings[key], Path(settings["data_root"]), name)
            found = inspection.summarise(pairs, name, max(1, arguments.sample))
        except DataError as error:
            problems.append(str(error))
            continue
        sizes = examples((f"{width}x{height} ({n})" for (height, width), n in found.sizes), 3)
        table.append([name, str(found.pairs), str(found.scenes), f"{found.input_psnr:.2f}", sizes])
    console.print_table(table)
    if len({pair.scene for pair in splits.get("training", [])}) > 1:
        used = scenes.at_most(splits["training"], settings["train_dataloader"].get("max_pairs"))
        kept, held = scenes.split(used, sections.val_fraction(settings))
        print(f"The recipe trains on {len(kept)} pairs and holds out {len(held)}, by scene.")
    if len(splits) == 2 and not problems:
        if twins := inspection.shared_scenes(*splits.values()):
            listed = examples((" and ".join(twin) for twin in twins), separator="\n  ")
            problems.append(
                f"{len(twins)} test image(s) show training scenes:\n  {listed}\n"
                "Leave them out with train_dataset.exclude."
            )
        else:
            print("No scene is in both the training and the test set.")
    if problems:
        raise DataError("\n".join(problems))


def synthesize(arguments: argparse.Namespace) -> None:
    """Write a config's synthetic pairs out in the ITS layout."""
    from foanet_plugin.datasets.pairs import list_pairs
    from foanet_plugin.datasets.samples import checked_sizes
    from foanet_plugin.datasets.writing import write_its_layout

    split, key = ("test", "test_dataset") if arguments.test else ("training", "train_dataset")
    settings = shared.settings_of(arguments, key)
    pairs = list_pairs(settings[key], Path(settings["data_root"]), split)
    checked_sizes(pairs, split)
    write_its_layout(pairs, arguments.out)
    print(f"Wrote {len(pairs)} pairs to {arguments.out}")
