"""``foanet models``, ``publish`` and ``export``."""

import argparse
import json
import re
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import Any

from foanet_plugin.cli import arguments as shared
from foanet_plugin.errors import FoanetError, require


def add_commands(commands: Any) -> None:
    """Add this module's commands."""
    parser = shared.add_command(commands, "models", models)
    parser.add_argument("weights", nargs="*", help="default: all that ship with the package")

    parser = shared.add_command(commands, "publish", publish)
    parser.add_argument("weights", help=shared.WEIGHTS_HELP)
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="FILE.safetensors")
    parser.add_argument("--config", help="gives the network, for weights that do not describe it")
    parser.add_argument("--card", type=Path, metavar="JSON", help="facts to store with them")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")

    parser = shared.add_command(commands, "export", export)
    parser.add_argument("weights", help=shared.WEIGHTS_HELP)
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="FILE.onnx")
    parser.add_argument("--size", type=_size, metavar="WxH", help="take one image of this size")
    parser.add_argument("--uint8", action="store_true", help="take and give 8-bit H x W x 3 frames")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")


def models(arguments: argparse.Namespace) -> None:
    """List the shipped models with their data, terms, recipes and scores."""
    from foanet_plugin.weights import describe, read_weights, shipped

    for name in arguments.weights or shipped():
        weights = read_weights(name)
        print(f"{name}: {describe(weights)}")
        for key, value in weights.card.items():
            if isinstance(value, dict):
                value = "; ".join(f"{label} {score}" for label, score in value.items())
            label = f"  {key.replace('_', ' '):<18}"
            print(textwrap.fill(str(value), 100, initial_indent=label, subsequent_indent=" " * 20))
        print()


def publish(arguments: argparse.Namespace) -> None:
    """Turn a checkpoint into a small weight file that describes its own network."""
    from foanet_plugin.config import load_config
    from foanet_plugin.weights import read_weights, write_weights

    weights = read_weights(arguments.weights)
    _check_output(arguments, weights.source, arguments.card, arguments.config)
    if arguments.config:
        network = (load_config(arguments.config)["model"] or {}).get("network")
        weights = replace(weights, network=json.loads(json.dumps(network)))
    if arguments.card:
        try:
            card = json.loads(arguments.card.read_bytes(), parse_constant=_refuse)
            weights = replace(weights, card=weights.card | card)
        except (ValueError, TypeError) as error:
            raise FoanetError(
                f"{arguments.card} is not a JSON object ({error}). Mend it."
            ) from error
    weights.build()  # Publish nothing that would not load.
    write_weights(arguments.out, weights)
    print(f"Wrote {arguments.out} ({arguments.out.stat().st_size / 1e6:.2f} MB)")


def export(arguments: argparse.Namespace) -> None:
    """Export to one ONNX file, for any batch and image size or for one size."""
    require("onnxscript", "onnx")
    from foanet_plugin.export import export_onnx
    from foanet_plugin.weights import read_weights

    weights = read_weights(arguments.weights)
    _check_output(arguments, weights.source)
    difference = export_onnx(weights.build(), arguments.out, arguments.size, arguments.uint8)
    gap = f"{difference:.0f} level(s)" if arguments.uint8 else f"{difference:.1e}"
    print(f"Wrote {arguments.out}; it is within {gap} of PyTorch.")


def _size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d+)[xX](\d+)", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is no size. Write it as in 1920x1080")
    return int(found[1]), int(found[2])


def _refuse(constant: str) -> None:
    raise ValueError(f"JSON has no {constant}")


def _check_output(arguments: argparse.Namespace, *inputs: str | Path | None) -> None:
    from foanet_plugin.evaluation.outputs import check_spares

    check_spares(map(Path, filter(None, inputs)), [arguments.out])
    if arguments.out.exists() and not arguments.overwrite:
        raise FoanetError(f"{arguments.out} exists. Pass --overwrite to replace it.")
