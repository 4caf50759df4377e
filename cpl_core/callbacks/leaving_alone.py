"""Ways to look into a user's training that leave it as it was."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn


@contextmanager
def replaced(holder: object, name: str, value: object) -> Iterator[None]:
    """One attribute of one object. It goes past `__setattr__`, in which a DataLoader refuses a new sampler."""
    attributes = vars(holder)
    before = {name: attributes[name]} if name in attributes else {}
    attributes[name] = value
    try:
        yield
    finally:
        attributes.pop(name, None)
        attributes.update(before)


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Every random generator gets its state back, and each module its own mode, since some may be frozen."""
    modes = {module: module.training for module in model.modules()}
    states = random.getstate(), np.random.get_state()
    devices = {tensor.device for tensor in model.parameters() if tensor.device.type != "cpu"}
    try:
        with (
            torch.no_grad(),
            torch.random.fork_rng(devices, device_type=next((d.type for d in devices), "cuda")),
        ):
            model.eval()
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
        for module, training in modes.items():
            module.training = training
