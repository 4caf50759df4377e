"""Every method learns from each sample's whole distribution of ratings."""

from itertools import product

import numpy as np
import pytest
import torch

from cpl_core import METHODS, Method
from cpl_core.data.ratings import Ratings
from cpl_core.training.batches import Batches
from cpl_core.training.step import Step
from cpl_core.training.targets import MOST_DRAWS, Targets
from tests.support.learners import LABELS, RATINGS, on_table, trained

ROWS = np.arange(32)


def drawn_shares(targets, n_classes, epochs, weighted=True):
    """(32, K): what the draws of these epochs add up to."""
    labels, weights = targets.drawn(np.tile(ROWS, (epochs, 1)), np.random.default_rng(0))
    return ((labels[..., None] == np.arange(n_classes)) * (weights[..., None] if weighted else 1)).mean(
        axis=(0, 1)
    )


def test_one_steps_draws_hold_each_samples_exact_shares():
    targets, shares = Targets(RATINGS, ROWS, None, False), RATINGS.votes(4) / RATINGS.totals[:, None]
    assert targets.draws == 3 and set(RATINGS.totals) == {1, 2, 3}
    np.testing.assert_allclose(drawn_shares(targets, 4, 1), shares, atol=1e-6)
    # A loss over the whole batch reads no weights.
    np.testing.assert_allclose(drawn_shares(targets, 4, 2000, weighted=False), shares, atol=0.02)


def test_many_ratings_of_many_grades_cost_few_draws_and_are_met_in_their_shares():
    rng = np.random.default_rng(0)
    ratings = Ratings.gathered(np.repeat(ROWS, 100), rng.binomial(199, 0.02, 3200))
    targets = Targets(ratings, ROWS, None, False)
    assert targets.draws == MOST_DRAWS and Targets(Ratings.of(LABELS), ROWS, None, False).draws == 1
    np.testing.assert_allclose(drawn_shares(targets, 20, 1000), ratings.votes(200)[:, :20] / 100, atol=0.01)


def test_weights_count_for_samples_and_class_weights_for_each_ratings_own_grade():
    given = np.linspace(0.5, 2, 32)
    np.testing.assert_allclose(
        drawn_shares(Targets(RATINGS, ROWS, given, False), 4, 1).sum(axis=1), given / given.mean(), rtol=1e-5
    )
    np.testing.assert_allclose(
        drawn_shares(Targets(RATINGS, ROWS, given, True), 4, 1).sum(axis=0), 8, rtol=1e-5
    )


@pytest.mark.parametrize("name", METHODS)
def test_a_steps_loss_is_the_expected_loss_when_each_sample_takes_one_of_its_ratings(name):
    pairs = np.array([[0, 1], [1, 1], [1, 3], [2, 0]])
    learner = on_table(methods=[name], truth=Ratings.gathered(np.repeat(ROWS, 2), np.tile(pairs.ravel(), 8)))[
        0
    ]
    (heads,), features = Step([learner]).heads, torch.randn(4, 4, generator=torch.Generator().manual_seed(0))
    noise, method = heads.noise(0, 4), learner.model.method
    labels, weights = learner.targets.drawn(np.tile(np.arange(4), (100, 1)), np.random.default_rng(0))
    # Each of the eight ways to choose comes with its opposite.
    _, first, times = np.unique(labels[:, 0], axis=0, return_index=True, return_counts=True)
    assert len(first) == 8 and times.min() > 5
    with torch.no_grad():
        given = zip(torch.tensor(labels[first, None]), torch.tensor(weights[first, None]), strict=True)
        found = np.mean([heads.losses(features[None], *draws, noise).sum() for draws in given])
        method.given_noise = None if noise is None else noise[0]
        wanted = np.mean([method.loss(features, torch.tensor(choice)) for choice in product(*pairs)])
    assert found == pytest.approx(wanted, rel=1e-5)


class Counting(Method):
    """Its running figure is in its gradient, and its loss takes only whole labels."""

    def __init__(self, blueprint):
        super().__init__(blueprint)
        self.logits, self.steps = torch.nn.Linear(blueprint.dim, blueprint.n_classes), torch.zeros(())

    def probabilities(self, features):
        return self.logits(features).softmax(dim=1)

    def losses(self, features, labels):
        self.steps.add_(1)
        return -self.probabilities(features).log().gather(1, labels[:, None])[:, 0] * self.steps / self.steps


def test_a_users_method_learns_the_shares_and_its_figures_move_once_a_step():
    ratings = Ratings.gathered(np.repeat(ROWS, 4), np.tile([0, 0, 0, 3], 32))
    learner = on_table(methods=[Counting], truth=ratings, epochs=60, dropout=0, schedule="constant")[0]
    learner.network_rate = 0.03, 0.0
    trained([learner])
    np.testing.assert_allclose(learner.outputs(ROWS).p, np.tile([0.75, 0, 0, 0.25], (32, 1)), atol=0.03)
    assert learner.model.method.steps == learner.total_steps


def test_a_run_on_ratings_is_the_same_in_a_stack_alone_and_resumed():
    methods = ["soft-binomial-euclidean", "rank-n-contrast", "corn", Counting]
    trained(stack := on_table(methods=methods, truth=RATINGS, optimizer="sgd"))
    for together, alone in zip(stack, on_table(methods=methods, truth=RATINGS, optimizer="sgd"), strict=True):
        trained([alone], until=3)
        trained([alone])
        for name, weights in alone.model.weights().items():
            np.testing.assert_allclose(together.model.weights()[name], weights, atol=1e-6)


def test_the_network_sees_each_sample_once():
    step = Step(on_table(methods=["sord"], truth=RATINGS))
    batch, _ = next(Batches(step).between(0, 1))
    assert batch.labels.shape == (2, 3, 16) and step.networks(batch.inputs, batch.input_noise).shape == (
        2,
        16,
        4,
    )
