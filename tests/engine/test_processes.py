import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from helpers import FOANET, ROOT, run, same_weights

TRAIN = ROOT / "tools/dist_train.sh"
SGD = "optim_wrapper.optimizer=dict(type=SGD, lr=0.05)"


def launch(words, processes, **environment):
    env = os.environ | dict(PYTHON=sys.executable) | {k: str(v) for k, v in environment.items()}
    command = [TRAIN, words[1], str(processes), *words[2:]]
    return subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)


def finish(process, code=0):
    text = process.communicate(timeout=300)[1]
    assert (process.returncode != 0) == bool(code), text
    return text


def test_two_processes_match_one_with_twice_the_batch_and_resume_exactly(foanet, training, port):
    options = SGD, "optim_wrapper.accumulative_counts=2", "default_hooks.checkpoint.interval=3"
    assert finish(launch(training("two", 6, *options), 2, PORT=port)).count("Packing 14") <= 1
    foanet(*training("one", 6, *options, "train_dataloader.batch_size=2"))
    assert same_weights("one/iter_6.pth", "two/iter_6.pth", tolerance=1e-6)
    assert not same_weights("two/iter_3.pth", "two/iter_6.pth", tolerance=1e-4)

    Path("nodes").mkdir()
    shutil.copy("two/iter_3.pth", "nodes")
    words = training("nodes", 6, *options, flags=["--resume"])
    for node in [launch(words, 1, PORT=port, NNODES=2, NODE_RANK=rank) for rank in (0, 1)]:
        finish(node)
    assert same_weights("two/iter_6.pth", "nodes/iter_6.pth")
    assert (
        "processes was 2 and is now 1"
        in foanet(*training("two", 7, *options, flags=["--resume"])).text
    )


COUNTING = """
import os
from pathlib import Path

from mmengine.hooks import Hook
from torch import distributed, nn
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook

from foanet_plugin.registry import HOOKS, MODELS


@MODELS.register_module()
class Normed(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3))
        self.unused = nn.Conv2d(3, 3, 1)

    def forward(self, x):
        return self.body(x)


@MODELS.register_module()
class BadOnOneRank(nn.Module):
    calls = 0

    def forward(self, restored, clean):
        self.calls += 1
        return restored.sum() * 0 + float("inf" if (self.calls, os.environ["RANK"]) == (5, "1") else 0)


@HOOKS.register_module()
class CountReductions(Hook):
    def before_train(self, runner):
        self.steps, reduce = set(), distributed.all_reduce
        runner.model.register_comm_hook(None, allreduce_hook)
        distributed.all_reduce = lambda *a, **k: self.steps.add(self.step) or reduce(*a, **k)

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        self.step = runner.iter + 1

    def after_train(self, runner):
        found = type(runner.model).__name__, sorted(self.steps), runner.model.module.network.body[0].bias.tolist()
        Path(f"rank{runner.rank}.txt").write_text(repr(found))
"""


@pytest.mark.parametrize(
    ("launcher", "names"),
    [
        ("pytorch", "RANK WORLD_SIZE"),
        ("slurm", "SLURM_PROCID SLURM_NTASKS SLURM_LOCALID"),
    ],
)
def test_a_launchers_processes_reduce_once_for_each_update_and_skip_together(
    training, port, launcher, names
):
    Path("counting.py").write_text(COUNTING)
    words = training(
        "run",
        9,
        "model.network=dict(type=Normed)",
        "model.losses.bad=dict(type=BadOnOneRank)",
        "optim_wrapper.accumulative_counts=3",
        "custom_hooks=[dict(type=CountReductions)]",
        flags=["--import", "counting", "--launcher", launcher],
    )
    env, jobs = os.environ | dict(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port)), []
    for rank in "01":
        own = dict(zip(names.split(), (rank, "2", rank), strict=False))
        command = [*FOANET, *words, f"--local-rank={rank}"]
        jobs.append(subprocess.Popen(command, env=env | own, stderr=subprocess.PIPE, text=True))
    first, second = map(finish, jobs)
    assert "Skipped step 6" in first and "Validation at step 9" in first and "Step" not in second
    found = Path("rank0.txt").read_text()
    assert found.startswith("('MMDistributedDataParallel', [3, 6, 9]") and "nan" not in found
    assert found == Path("rank1.txt").read_text()


def test_five_images_on_two_processes_score_as_on_one(foanet, reside, port):
    run(ROOT / "tools/dist_test.sh", "foanet_its", "indoor", 2, "--out", "two.json", PORT=port)
    foanet("test", "foanet_its", "indoor", "--out", "one.json")
    one, two = (json.loads(Path(name).read_text()) for name in ("one.json", "two.json"))
    assert one == two and one["count"] == 5


@pytest.mark.parametrize(
    ("target", "number"),
    [("launcher", signal.SIGTERM), ("rank", signal.SIGTERM), ("rank", signal.SIGKILL)],
)
def test_a_signal_to_one_process_ends_the_job(training, port, target, number):
    job = launch(training("run", 10**6, "default_hooks.checkpoint.interval=20"), 2, PORT=port)
    while not list(Path("run").glob("*.pth")):
        assert job.poll() is None, job.stderr.read()
        time.sleep(0.05)
    ranks = psutil.Process(job.pid).children()
    second = next(rank for rank in ranks if rank.environ().get("RANK") == "1")
    (job if target == "launcher" else second).send_signal(number)
    text = finish(job, code=1)
    if number == signal.SIGTERM:
        assert "and saved" in text and "Traceback" not in text and job.returncode == 143
    assert not psutil.wait_procs(ranks, timeout=10)[1]


def test_spawned_workers_read_the_same_samples(foanet, training):
    spawn = "env_cfg.mp_cfg.mp_start_method=spawn", "train_dataloader.num_workers=1"
    run(sys.executable, ROOT / "tools/train.py", *training("spawn", 3, *spawn)[1:])
    run(*FOANET, *training("plain", 3))
    assert same_weights("spawn/iter_3.pth", "plain/iter_3.pth")


def test_the_slurm_script_starts_a_resuming_run(training, port):
    Path("bin").mkdir()
    mocks = dict(
        srun='while [[ $1 == --* ]]; do shift; done; SLURM_NNODES=1 SLURM_NODEID=0 exec "$@"',
        scontrol="echo 127.0.0.1",
    )
    for name, body in mocks.items():
        Path("bin", name).write_text(f"#!/usr/bin/env bash\n{body}\n")
        Path("bin", name).chmod(0o755)
    words = "gpu", "job", "foanet_its", "my run", *training("unused", 1)[4:]
    path = f"{Path('bin').absolute()}:{os.environ['PATH']}"
    done = run(ROOT / "tools/slurm_train.sh", *words, PATH=path, GPUS=1, PORT=port)
    assert "nothing to resume" in done.stderr and Path("my run/iter_1.pth").exists()
