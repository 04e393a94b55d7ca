# The paper's indoor recipe without RESIDE ITS: the same haze, made on the fly on NYU Depth v2.
_base_ = [
    "_base_/models/foanet.py",
    "_base_/datasets/nyu_haze.py",
    "_base_/schedules/paper.py",
    "_base_/runtime.py",
]
