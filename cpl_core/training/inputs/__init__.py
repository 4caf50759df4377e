"""Samples to a feed, by a run's recipe. Training and prediction both come through here."""

import torch

from cpl_core.data.dataset import Inputs
from cpl_core.data.kind import kind_of
from cpl_core.runs.schema import RunInfo
from cpl_core.settings import Settings
from cpl_core.training.inputs.feeds import Feed
from cpl_core.watching import Watcher


def make_feed(inputs: Inputs, info: RunInfo, device: torch.device, watcher: Watcher) -> Feed:
    return kind_of(inputs).feed(inputs, info, Settings.with_own(info.settings), device, watcher)
