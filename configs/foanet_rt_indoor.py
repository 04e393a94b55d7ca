# The shipped "indoor" weights: ITS-style haze on NYU Depth v2.
_base_ = [
    "_base_/models/foanet_rt.py",
    "_base_/datasets/nyu_haze.py",
    "_base_/schedules/realtime.py",
    "_base_/runtime.py",
]
