"""Derive the shipped models' graphs again. Run this after a change to their networks."""

from foanet_plugin.export.deriving import derive_graphs

if __name__ == "__main__":
    print("Wrote the graphs of", ", ".join(derive_graphs()))  # noqa: T201
