"""When things happen: the learning rate at each step, and the steps at which snapshots are taken."""

import math

import numpy as np

_WARM_UP = 0.1
# Most of the motion is here, in epochs.
_EARLY_SNAPSHOTS = (0.25, 0.5, 0.75, 1.5)


def rate_factor(schedule: str, step: int, total: int) -> float:
    """The share of the peak learning rate."""
    if schedule == "constant":
        return 1.0
    done = (step + 0.5) / total
    if done < _WARM_UP:
        return 0.1 + 0.9 * done / _WARM_UP
    return (1 + math.cos(math.pi * (done - _WARM_UP) / (1 - _WARM_UP))) / 2


def snapshot_steps(epochs: int, steps_per_epoch: int, most: int) -> list[int]:
    """At most `most` steps, from 0 to the last: each epoch if they fit, else fewer as training slows."""
    early = [epoch for epoch in _EARLY_SNAPSHOTS if epoch < epochs][: most // 4]
    room = most - len(early) - 1
    spare = max(0, epochs - room)
    ranks = np.arange(1, min(room, epochs) + 1)
    whole = ranks + np.floor(spare * (ranks / len(ranks)) ** 2.5)
    return sorted({round(float(epoch) * steps_per_epoch) for epoch in (0, *early, *whole)})


def recording_steps(epochs: int, steps_per_epoch: int, most: int) -> list[int]:
    """`snapshot_steps`, but where epochs are skipped at the end, the last but one moves to the epoch before last.

    A best epoch takes the place of the next snapshot, which must then not be the final one.
    """
    steps, before_last = snapshot_steps(epochs, steps_per_epoch, most), (epochs - 1) * steps_per_epoch
    if len(steps) > 2:
        steps[-2] = max(steps[-2], before_last)
    return steps
