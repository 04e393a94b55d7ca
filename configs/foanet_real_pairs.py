# The recipe of "general", tested on real haze: the last five scenes of each of four sets.
_base_ = ["foanet_rt_general.py"]

_tests = {name: dict(_base_._real[name], only=test) for name, (_, test) in _base_._held.items()}
test_dataloader = [
    dict(_base_.test_dataloader, dataset=dict(type="ScoringSet", name=name, pairs=pairs))
    for name, pairs in _tests.items()
]
