"""Numba kernels for the CPU. They compile on first use, need no C compiler, and are cached."""
