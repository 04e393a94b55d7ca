"""The library as a guest: in other people's processes, installations and machines."""

import platform
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from helpers import ROOT, photo, run

from foanet_plugin import Restorer
from foanet_plugin.errors import FoanetError
from foanet_plugin.inference.device import pick_device

# A kernel in one file that calls into another, as the real ones do, and is quick to compile.
KERNEL = """
from numba import njit
from foanet_plugin.maps import corrected
from foanet_plugin.caching import cached_kernel
inner = njit(corrected)
@cached_kernel()
def kernel():
    return inner(1, 0, 0, 0, 0, 0)
"""
CALL = (
    "from foanet_plugin.networks.kernels.trial import kernel\n"
    "print(kernel(), len(kernel.stats.cache_hits))"
)


@pytest.fixture
def installed():
    """The kernels' folder in a copy of the package, which commands run here import."""
    skipped = shutil.ignore_patterns("__pycache__", "*.safetensors")
    networks = (
        shutil.copytree(ROOT / "foanet_plugin", Path("foanet_plugin"), ignore=skipped) / "networks"
    )
    (networks / "__init__.py").write_text("")
    (networks.parent / "maps.py").write_text("def corrected(a, b, c, d, e, f): return a + 1")
    (networks / "kernels/trial.py").write_text(KERNEL)
    return networks / "kernels"


def test_kernels_are_cached_until_any_of_their_source_changes(installed):
    def call():
        return run(sys.executable, "-c", CALL).stdout.split()

    assert (call(), call()) == (["2", "0"], ["2", "1"])
    (installed.parents[1] / "maps.py").write_text("def corrected(a, b, c, d, e, f): return a + 20")
    assert call() == ["21", "0"]


def test_kernels_run_where_nothing_can_be_written(installed):
    blocked = installed / "__pycache__"
    blocked.touch()  # No folder can be made at or under a file, even by root.
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), blocked.absolute())
    assert run(sys.executable, "-c", CALL, **places).stdout.split() == ["2", "0"]


def test_a_pool_that_is_forked_after_a_call_restores_too():
    code = """
import multiprocessing, numpy, torch
from foanet_plugin import Restorer
from foanet_plugin.networks import FOANet
torch.set_num_threads(2)
image = numpy.random.randint(99, 200, (600, 700, 3), "uint8")
jobs = [(Restorer(), image), (Restorer(FOANet(16, 1)), image[:99, :99])]
def restore(n):
    return jobs[n][0](jobs[n][1]).astype(int)
expected = [restore(0), restore(1)]
with multiprocessing.get_context("fork").Pool(2) as pool:
    found = pool.map_async(restore, [0, 1]).get(120)
assert all(abs(a - b).max() <= 1 for a, b in zip(found, expected))
"""
    assert run(sys.executable, "-c", code, OMP_NUM_THREADS=2).returncode == 0


def test_the_small_estimate_waits_for_no_other_thread(monkeypatch):
    restorer, seen = Restorer(Restorer().network), []
    estimate = restorer.network.estimate

    def watched(thumbnail):
        with ThreadPoolExecutor(1) as pool:
            seen.extend([torch.get_num_threads(), pool.submit(torch.get_num_threads).result()])
        return estimate(thumbnail)

    monkeypatch.setattr(restorer.network, "estimate", watched)
    torch.set_num_threads(2)
    restorer(photo())
    assert seen == [1, 2] and torch.get_num_threads() == 2


@pytest.mark.skipif(sys.platform != "linux", reason="it relies on GNU OpenMP")
def test_openmp_has_more_threads_than_cores_during_a_call_and_not_after():
    code = """
import os, time, numpy, psutil, torch
from foanet_plugin import Restorer
os.environ.pop("OMP_WAIT_POLICY", None)
torch.set_num_threads(2)
process, crowded = psutil.Process(), []
def reaches(wanted):
    return any(wanted(process.num_threads()) or time.sleep(0.01) for _ in range(3000))
class Counting(torch.nn.Module):
    size_multiple = 1
    def forward(self, x):
        crowded.append(reaches(lambda n: n - before + 1 > len(os.sched_getaffinity(0))))
        return x
restorer = Restorer(Counting())
torch.ones(10**6).sum()
before = process.num_threads()
restorer(numpy.zeros((2, 2), "uint8"))
assert crowded == [True] and reaches(lambda n: n == before)
"""
    assert run(sys.executable, "-c", code).returncode == 0


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's")
def test_freed_memory_is_reused_without_page_faults():
    code = """
import resource
from foanet_plugin.inference.device import keep_freed_memory
def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    bytearray(80_000_000)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
usual = faults()
keep_freed_memory()
faults()
assert faults() < usual / 10
import ctypes
from foanet_plugin.inference.device import _freed_in_heap
assert 8e7 <= _freed_in_heap() < 2e8 or not hasattr(ctypes.CDLL(None), "mallinfo2")
"""
    assert run(sys.executable, "-c", code).returncode == 0


def test_a_gpu_that_cannot_run_a_kernel_is_passed_over(monkeypatch, caplog):
    class TooOld:
        def add_(self, _):
            raise RuntimeError("CUDA error: no kernel image is available\nadvice")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda *_, **__: TooOld())
    assert pick_device().type == "cpu" and "no kernel image" in caplog.text
    with pytest.raises(FoanetError, match=r"'cuda' cannot be used here \(CUDA error"):
        pick_device("cuda")
