"""The hooks that the recipes choose in ``default_hooks``."""
