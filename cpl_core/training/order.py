"""Which samples a step sees, and its randomness. Both follow from the seed and the step alone."""

import math

import numpy as np

# Each use of a run's seed has its own stream. 1 chooses the tracked samples, and 6 to 10 folds and hardships.
_ORDER, _STEP, DROPOUT_POOL, DROPOUT_PLACES = range(2, 6)


def batch_shape(n_samples: int, batch_size: int) -> tuple[int, int]:
    """An epoch's steps, and the samples in each.

    Batches are equal, since a short last one would break batch norm and stacks. So they can be larger than asked.
    """
    steps = max(1, n_samples // batch_size)
    return steps, math.ceil(n_samples / steps)


def epoch_batches(labels: np.ndarray, batch_size: int, balance: bool, seed: int, epoch: int) -> np.ndarray:
    """(steps, B) places among the (n,) training labels. The epoch's first samples also fill up its last batch."""
    rng, shape = np.random.default_rng([seed, _ORDER, epoch]), batch_shape(len(labels), batch_size)
    if not balance:
        return np.resize(rng.permutation(len(labels)), shape)
    rarity = 1 / np.bincount(labels)[labels]
    return rng.choice(len(labels), shape, p=rarity / rarity.sum())


def step_seed(seed: int, step: int) -> int:
    """Seeds torch for what a step draws by itself: augmentation, an image network's dropout, a method's noise."""
    return int(np.random.SeedSequence([seed, _STEP, step]).generate_state(1)[0])
