"""The full-size steps of a network that works by maps, straight on samples of any depth.

They compute ``view.area_resize`` and ``correction.apply_correction`` with no full-size temporary.
Each kernel fills rows ``first`` to ``last`` of ``out``, so that threads can share one. An image is
``H x CW`` samples, white being ``peak``.
"""
