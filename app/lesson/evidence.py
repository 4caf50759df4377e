"""What the lesson finds in the demo runs. Its numbers come from here, never from its text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core.viewer.views import LOG_STEPS, RunView

# Written by scripts/record_results.py from the studies in studies/measured.
MEASURED = Path(__file__).with_name("measured.csv")


@dataclass(frozen=True)
class Moment:
    view: RunView
    position: int

    @property
    def epoch(self) -> float:
        return self.view.epochs[self.position]

    def measure(self, name: str, group: str = "test") -> float:
        return self.view.measures[self.position][group][name] or 0.0


def end_of(view: RunView) -> Moment:
    return Moment(view, len(view.epochs) - 1)


def equally_accurate_pair(views: Sequence[RunView]) -> tuple[Moment, Moment]:
    """Two snapshots with the same test accuracy in percent, and MAEs as far apart as can be: the lower first."""
    moments = [Moment(view, position) for view in views for position in range(len(view.epochs))]
    moments = sorted(
        (one for one in moments if one.measure("accuracy") > 0.3), key=lambda one: one.measure("mae")
    )
    pairs = [
        pair
        for pair in combinations(moments, 2)
        if len({f"{one.measure('accuracy'):.0%}" for one in pair}) == 1
    ]
    return max(pairs, key=lambda pair: pair[1].measure("mae") - pair[0].measure("mae"))


def second_peaks(moment: Moment) -> np.ndarray:
    """(N,): the height of each sample's second highest peak, or 0 if its P has only one."""
    p = np.exp(moment.view.arrays["p"][moment.position] / -LOG_STEPS)
    padded = np.pad(p, ((0, 0), (1, 1)))
    heights = np.sort(np.where((p > padded[:, :-2]) & (p >= padded[:, 2:]), p, 0), axis=1)
    return heights[:, -2] * (moment.view.arrays["peaks"][moment.position] > 1)


def latest_with_two_peaks(view: RunView) -> Moment:
    """The last snapshot in which some sample's second peak is high enough to see."""
    moments = [Moment(view, position) for position in range(len(view.epochs))]
    return next(moment for moment in reversed(moments) if second_peaks(moment).max() > 0.1)


def count_clumps(moment: Moment) -> int:
    """How many groups of proxies there are, where those of a group are too near for the similarity to tell."""
    proxies = moment.view.arrays["proxies"][moment.position]
    near = np.linalg.norm(proxies[:, None] - proxies, axis=2) < 0.3
    return len(set(near.argmax(axis=1)))


def sample_key(view: RunView, index: int) -> str:
    """As app/player/scene.js names a sample."""
    return f"{view.run.info.data.fingerprint[:8]}.{view.run.tracked.rows[index]}"


def straightness(chain: np.ndarray) -> float:
    """Of (K, 2) points: the distance from end to end over the length of the path. 1 is a line."""
    return float(np.linalg.norm(chain[-1] - chain[0]) / np.linalg.norm(np.diff(chain, axis=0), axis=1).sum())


def measured_results() -> pd.DataFrame:
    return pd.read_csv(MEASURED)
