"""Maps the root ``configs/`` into the package. The rest is in ``pyproject.toml``."""

from setuptools import find_namespace_packages, setup

code, configs = (
    find_namespace_packages(include=[root, f"{root}.*"], exclude=["*.__pycache__"])
    for root in ("foanet_plugin", "configs")
)
setup(
    packages=code + [f"foanet_plugin.{c}" for c in configs],
    package_dir={"foanet_plugin": "foanet_plugin", "foanet_plugin.configs": "configs"},
    package_data={
        "": ["*.safetensors", "*.onnx", "*.json", "*.html", "*.css", "*.js", "*.txt", "py.typed"]
    },
)
