"""``python -m foanet_plugin`` is the ``foanet`` command."""

from foanet_plugin.cli import main

if __name__ == "__main__":
    main()
