"""Maps the root ``configs/`` into the package. The rest is in ``pyproject.toml``."""

from setuptools import find_namespace_packages, find_packages, setup

configs = find_namespace_packages(include=["configs", "configs.*"], exclude=["*.__pycache__"])
setup(
    packages=find_packages(include=["foanet_plugin*"]) + [f"foanet_plugin.{c}" for c in configs],
    package_dir={"foanet_plugin": "foanet_plugin", "foanet_plugin.configs": "configs"},
    package_data={
        "": ["*.safetensors", "*.html", "*.css", "*.txt", "py.typed"],
        "foanet_plugin.ui": ["static/*"],
    },
)
