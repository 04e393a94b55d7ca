#!/usr/bin/env python
"""The same as ``foanet train``."""

import sys

from foanet_plugin.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
