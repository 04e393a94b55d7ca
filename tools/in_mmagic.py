"""Run one of MMagic's own tools, which cannot import MMagic under NumPy 2 by themselves.

python tools/in_mmagic.py train configs/mmagic/foanet_in_mmagic.py
"""

import argparse
import runpy
import sys
from importlib.resources import files

from foanet_plugin.registry import import_mmagic

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tool", choices=["train", "test"])
    parser.add_argument("words", nargs=argparse.REMAINDER, help="the tool's own arguments")
    arguments = parser.parse_args()
    import_mmagic()
    sys.argv[1:] = arguments.words
    runpy.run_path(str(files("mmagic") / f".mim/tools/{arguments.tool}.py"), run_name="__main__")
