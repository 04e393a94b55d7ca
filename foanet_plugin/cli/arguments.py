"""Arguments that several commands share, and the settings that they stand for."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foanet_plugin.errors import ConfigError

if TYPE_CHECKING:
    from foanet_plugin.metrics import Choices

WEIGHTS_HELP = "a shipped name (see 'foanet models'), a weight file or a checkpoint"


def add_command(
    commands: Any, name: str, run: Callable[[argparse.Namespace], None]
) -> argparse.ArgumentParser:
    """Add a command, described by its function's docstring. Every command takes ``--import``."""

    def import_and_run(arguments: argparse.Namespace) -> None:
        import_components(arguments)
        run(arguments)

    parser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=import_and_run)
    add_imports(parser)
    return parser


def add_config(parser: argparse.ArgumentParser, optional: bool = True) -> None:
    """A config, and the ways to change it."""
    parser.add_argument(
        "config", nargs="?" if optional else None, help="a file, or a shipped name like foanet_its"
    )
    parser.add_argument("--data-root", metavar="D", help="the folder of data sets (default: data)")
    parser.add_argument("--degraded", metavar="D", help="your degraded images: a folder or LMDB")
    parser.add_argument("--clean", metavar="D", help="your clean images: a folder or LMDB")
    parser.add_argument(
        "--cfg-options", nargs="+", action="extend", default=[], metavar="KEY=VALUE",
        help="change settings, as in train_cfg.max_iters=1000",
    )  # fmt: skip


def add_imports(parser: argparse.ArgumentParser) -> None:
    """For a config or weights that name components of the user's own."""
    parser.add_argument(
        "--import", dest="imports", action="append", default=[], metavar="MODULE",
        help="import a module that registers your own components",
    )  # fmt: skip


def add_scoring(parser: argparse.ArgumentParser) -> None:
    """How to score, and where the scores go."""
    parser.add_argument("--out", type=Path, metavar="JSON", help="scores; a CSV goes beside it")
    parser.add_argument("--report", type=_page, metavar="HTML", help="a page of the worst images")
    add_protocol(parser)


def add_protocol(parser: argparse.ArgumentParser) -> None:
    """Which scores to compute, and how."""
    parser.add_argument(
        "--metrics", nargs="+", action="extend", default=[], metavar="NAME",
        help="add LPIPS, NIQE, CIEDE2000 or a registered metric of your own",
    )  # fmt: skip
    parser.add_argument("--crop-border", type=int, metavar="N", help="leave out N pixels a side")
    parser.add_argument("--backbone", help="for LPIPS: a name on the Hugging Face hub, or a folder")
    parser.add_argument("--ssim", choices=["gaussian", "uniform", "padded", "downsampled"])
    parser.add_argument("--channels", choices=["rgb", "y"], help="for PSNR and SSIM")
    parser.add_argument("--ciede2000", action="store_true", help="add the colour difference")


def _page(text: str) -> Path:
    if Path(text).suffix.lower() not in (".html", ".htm"):
        raise argparse.ArgumentTypeError(f"a report is a page, so {text} must end in .html")
    return Path(text)


def choices_of(arguments: argparse.Namespace) -> Choices:
    """The scoring settings that were given."""
    from foanet_plugin.metrics import Choices

    names = arguments.metrics + ["CIEDE2000"] * arguments.ciede2000
    return Choices(
        names, arguments.ssim, arguments.channels, arguments.crop_border, arguments.backbone
    )


def named(word: str) -> tuple[str | None, str]:
    """Split ``NAME=VALUE``, unless the whole word is a path.

    >>> named("Ours (s=1)=best.pth"), named("indoor")
    (('Ours (s=1)', 'best.pth'), (None, 'indoor'))
    """
    if "=" not in word or Path(word).exists():
        return None, word
    cuts = [n for n, letter in enumerate(word) if letter == "="]
    cut = next((n for n in cuts if Path(word[n + 1 :]).exists()), cuts[-1])
    return word[:cut], word[cut + 1 :]


def import_components(arguments: argparse.Namespace) -> None:
    """Act on ``--import``."""
    if arguments.imports:
        from foanet_plugin.config.loading import import_modules

        import_modules(arguments.imports)


def two_folders(degraded: str | Path, clean: str | Path) -> dict[str, str]:
    """The config of a data set given as two paths."""
    kind = "LmdbPairs" if (Path(degraded) / "data.mdb").exists() else "TwoFolders"
    return dict(
        type=kind, degraded=str(Path(degraded).absolute()), clean=str(Path(clean).absolute())
    )


def settings_of(
    arguments: argparse.Namespace, stage: str, network: dict[str, Any] | None = None
) -> dict[str, Any]:
    """The config with the command line's changes.

    Two folders replace the data of the ``stage``, train or test. With no config they get a
    general recipe, for ``network`` if one is given. Hazy photographs alone adapt that network.
    """
    from foanet_plugin.config import apply_options, load_config
    from foanet_plugin.config.loading import import_custom

    adapts = bool(arguments.degraded and not arguments.clean and network and not arguments.config)
    if bool(arguments.degraded) != bool(arguments.clean) and not adapts:
        raise ConfigError(
            "--degraded and --clean go together. Give both folders. With no clean images, adapt "
            "a dehazing model: foanet train --degraded FOLDER --weights general"
        )
    if not arguments.config and not arguments.degraded:
        raise ConfigError("Give a config, such as foanet_its, or --degraded and --clean folders.")
    realtime = network is not None and network["type"] == "RealTimeFOANet"
    recipe = "foanet_adapt" if adapts else "foanet_rt_custom" if realtime else "foanet_custom"
    settings = load_config(arguments.config or recipe)
    if network and not arguments.config:
        settings["model"]["network"] = network
    if adapts:
        own = settings["train_dataloader"]["dataset"]["pairs"]["datasets"]["own"]
        own["folder"] = str(Path(arguments.degraded).absolute())
    elif arguments.degraded:
        _use_pairs(settings, stage, two_folders(arguments.degraded, arguments.clean))
    apply_options(settings, arguments.cfg_options)
    if any(option.startswith("custom_imports") for option in arguments.cfg_options):
        import_custom(settings)
    settings["data_root"] = arguments.data_root or settings["data_root"]
    return settings


def _use_pairs(settings: dict[str, Any], stage: str, pairs: dict[str, str]) -> None:
    """Keep the config's way of drawing samples, if it has one that takes pairs."""
    from foanet_plugin.config import load_config
    from foanet_plugin.config.keys import value_at

    key = f"{stage}_dataloader"
    if value_at(settings, f"{key}.dataset.type") not in ("TrainingSet", "ScoringSet"):
        usual = load_config("foanet_custom")
        settings.update({name: usual[name] for name in {key, f"{stage}_evaluator"} & set(usual)})
    settings[key]["dataset"]["pairs"] = pairs
