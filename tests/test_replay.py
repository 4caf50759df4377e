"""What replaying a step as a CUDA graph needs of it. Here a trace of its operators stands in for the graph."""

import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from cpl_core import METHODS
from cpl_core.methods.baselines.sord import Sord
from cpl_core.training.batches import Batches
from cpl_core.training.replay import CHECKED_STEPS, Replay
from cpl_core.training.step import Step
from tests.support.learners import RATINGS, on_images, on_maps, on_table
from tests.support.processes import ROOT


def trace(step, batch, rates):
    """Like a graph, it holds the very tensors and the Python numbers that it met, and runs no more Python."""
    return torch.no_grad()(make_fx(lambda: step(batch, rates))())


def replayed(learners):
    """The notes, and how many steps ran in Python."""
    step, notes, calls = Step(learners), [], []
    descend = step.optimizer.descend
    step.optimizer.descend = lambda *given: calls.append(descend(*given))
    replay = Replay(step, notes.append, trace)
    for given in Batches(step).between(0, 6):
        replay(*given)
    return notes, len(calls)


def assert_as_plain(learners, twins):
    step = Step(twins)
    for given in Batches(step).between(0, 6):
        step(*given)
    for learner, twin in zip(learners, twins, strict=True):
        np.testing.assert_equal(learner.model.weights(), twin.model.weights())
        np.testing.assert_equal(learner.judged.weights(), twin.judged.weights())


STACKS = {
    "every method, two runs each": on_table,
    "every method, one run each": lambda: on_table(optimizer="sgd")[1::2],
    "augmented images and dropout": lambda: on_images(dropout=0.3),
    "a timm model": lambda: on_images(backbone="test_resnet", pretrained=False),
    "several ratings": lambda: on_table(methods=["regression", "poes", "cnnpor"], truth=RATINGS),
    "maps": on_maps,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", STACKS)
def test_traced_once_and_replayed_a_step_gives_the_plain_steps_weights(name):
    learners = STACKS[name]()
    assert replayed(learners) == ([], CHECKED_STEPS + 1)
    assert_as_plain(learners, STACKS[name]())
    assert "every" not in name or {run.model.method.blueprint.name for run in learners} == set(METHODS)


def test_a_step_that_replays_wrongly_is_caught_and_goes_on_plainly(monkeypatch):
    real = Sord.losses

    def by_a_python_number(self, features, labels):
        self.calls = getattr(self, "calls", 0) + 1
        return {name: term * min(self.calls, 2) for name, term in real(self, features, labels).items()}

    monkeypatch.setattr(Sord, "losses", by_a_python_number)
    (note,), calls = replayed(learners := on_table(methods=["sord"]))
    assert "off the plain step" in note and calls == 7
    assert_as_plain(learners, on_table(methods=["sord"]))


def test_a_users_step_is_never_replayed():
    (note,), calls = replayed(on_table(methods=[f"{ROOT / 'examples' / 'zigzag.py'}:Zigzag"]))
    assert "code of your own" in note and calls == 6
