"""Small runs as the loop takes them, with no data set and no folder."""

import numpy as np
import torch

from cpl_core import METHODS, Settings
from cpl_core.data.ratings import Ratings
from cpl_core.runs.schema import ImageRecipe
from cpl_core.training.inputs.feeds import VectorFeed
from cpl_core.training.inputs.frozen_feeds import MapFeed
from cpl_core.training.inputs.image_feeds import ImageFeed
from cpl_core.training.learner import Learner
from cpl_core.training.loop import train
from cpl_core.training.observers import Observer

CPU = torch.device("cpu")
LABELS, ROWS = np.arange(32) % 5 % 4, np.arange(32)
# One to three of each sample.
RATINGS = Ratings.gathered([*ROWS, *ROWS[:24], *ROWS[:9]], [*LABELS, *ROWS[:24] % 4, *ROWS[:9] % 3])


def on_table(device=CPU, methods=METHODS, truth=LABELS, **options):
    """Two runs of each method, which differ in all that the runs of a stack may."""
    feed = VectorFeed(np.random.default_rng(0).normal(size=(32, 5)), device)
    shared = {"freeze": True, "batch_size": 16, "epochs": 3, "dim": 4, "width": 8, "dropout": 0.2} | options
    own = [
        Settings(lr=1e-3, **shared),
        Settings(lr=2e-3, alpha=1, scale=2, average=1, class_weights="balanced", **shared),
    ]
    return [Learner(name, 4, feed, truth, ROWS, own[seed], seed) for name in methods for seed in (0, 1)]


def on_images(device=CPU, method="hard-linear", side=8, **options):
    pixels = np.random.default_rng(0).integers(0, 60, (32, 10, 12, 3)) + 60 * LABELS[:, None, None, None]
    recipe = ImageRecipe(
        stored_size=(12, 10),
        input_size=(side, side),
        mean=(0.5,) * 3,
        std=(0.25,) * 3,
        keeps_proportions=True,
    )
    feed = ImageFeed(pixels.astype(np.uint8), recipe, "strong", device, np.linspace(0.5, 2, 32))
    settings = Settings(**{"backbone": "cnn", "batch_size": 16, "lr": 1e-3, "epochs": 8, "dim": 4} | options)
    return [Learner(method, 4, feed, LABELS, ROWS, settings, 0)]


def on_maps(device=CPU, runs=(("hard-linear", 0), ("sord", 0), ("sord", 1)), **options):
    """`runs` are methods and seeds."""
    maps = np.random.default_rng(0).normal(size=(32, 2, 6, 5, 7)) + LABELS[:, None, None, None, None]
    frozen = {"backbone": "test_resnet", "freeze": True, "readout": "map", "stages": 3}
    feed = MapFeed(maps.astype(np.float16), device)
    settings = Settings(batch_size=16, lr=1e-3, epochs=3, dim=4, **frozen | options)
    return [Learner(name, 4, feed, LABELS, ROWS, settings, seed) for name, seed in runs]


class Losses(Observer):
    def halted(self, halt):
        self.last = list(halt.losses.values())


def trained(learners, until=None, **options):
    """Each run's mean loss terms."""
    train(learners, [losses := Losses()], until=until, **options)
    return losses.last
