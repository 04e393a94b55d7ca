#!/usr/bin/env python
"""The same as ``foanet test``."""

import sys

from foanet_plugin.cli import main

if __name__ == "__main__":
    main(["test", *sys.argv[1:]])
