"""The installed package, in a clean environment. Run by `make test-package`.

PACKAGE_SOURCE may name something else to install, and PACKAGE_PYTHON another interpreter.
"""

import os
import shutil
import sys
from pathlib import Path

from helpers import ROOT, SMALL, hazed, photo, run, save


def test_the_wheel_works_outside_the_checkout(reside):
    source = os.environ.get("PACKAGE_SOURCE")
    if not source:
        run(sys.executable, "-m", "build", "--outdir", "dist", ROOT)  # The sdist, then its wheel.
        source = next(Path("dist").glob("*.whl")).absolute().as_uri()
    run(os.environ.get("PACKAGE_PYTHON", sys.executable), "-m", "venv", "env")
    run(
        "env/bin/pip",
        "install",
        "--no-compile",
        os.environ.get("TORCH", "torch"),
        f"foanet_plugin[demo] @ {source}",
    )
    assert (
        "site-packages" in run("env/bin/python", "-c", "import foanet_plugin as f; print(f)").stdout
    )

    save("photo.jpg", hazed(photo()))
    done = run(
        "env/bin/foanet", "restore", "photo.jpg", "-o", "clear.jpg", PYTHONPROFILEIMPORTTIME=1
    )
    assert "onnxruntime" in done.stderr and " torch\n" not in done.stderr
    run("env/bin/foanet", "train", "foanet_its", "--cfg-options", *SMALL, "train_cfg.max_iters=2")
    Path("mine.py").write_text('_base_ = ["{{$FOANET_CONFIGS:configs}}/foanet_its.py"]\n')
    run("env/bin/foanet", "test", "mine.py", "work_dirs/foanet_its/iter_2.pth")
    run("env/bin/foanet", "demo", "--steps", "2")
    for path in ("clear.jpg", "work_dirs/mine/metrics.json", "work_dirs/demo/report.html"):
        assert Path(path).stat().st_size > 300
    shutil.rmtree("env")
