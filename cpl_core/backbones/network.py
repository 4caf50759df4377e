"""The torch modules that backbones are made of, and the network from inputs to (B, D) features."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

from cpl_core.backbones.precision import computing_in
from cpl_core.settings import Settings

COLUMN_SHARE = 1.0
_JOINING_WIDTH = 64


class Paired(NamedTuple):
    """A batch of images or of tokens, and its (B, width) encoded columns."""

    main: Tensor
    columns: Tensor


def column_gain(features: int, columns: int) -> float:
    """What columns are multiplied by, so that hundreds of features do not drown a few of them."""
    return max(1.0, COLUMN_SHARE * math.sqrt(features / columns))


class Network(nn.Module):
    """A body, in half precision where that is given, and a float32 linear map to the feature space."""

    def __init__(self, body: nn.Module, width: int, dim: int) -> None:
        super().__init__()
        self.body = body
        self.to_features = nn.Linear(width, dim)

    def with_columns(self, count: int) -> Self:
        """It then takes `Paired` batches. A hidden layer on the body's units and the columns adds to the features."""
        width, dim = self.to_features.in_features, self.to_features.out_features
        self.joining = nn.Sequential(
            nn.Linear(width + count, _JOINING_WIDTH), nn.ReLU(), nn.Linear(_JOINING_WIDTH, dim)
        )
        self._gain = column_gain(width, count)
        return self

    def forward(self, inputs: Tensor | Paired, precision: torch.dtype | None = None) -> Tensor:
        main, columns = inputs if isinstance(inputs, Paired) else (inputs, None)
        with computing_in(precision, main.device):
            hidden = self.body(main)
        features = self.to_features(hidden := hidden.to(self.to_features.weight.dtype))
        return (
            features
            if columns is None
            else features + self.joining(torch.cat([hidden, self._gain * columns], dim=1))
        )


class Contiguous(nn.Module):
    """Images come with their channels last in memory, on which a network's `view` would fail."""

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.contiguous()


def _safe_deviation(values: Tensor) -> Tensor:
    """(channels,) of (n, channels). One that is nearly dead in training must not be blown up."""
    deviation = values.std(dim=0, correction=0)
    return deviation.clamp_min(0.1 * deviation.mean() + 1e-8)


class Standardise(nn.Module):
    """Scales a frozen model's features by their mean and deviation in the training set."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, vectors: Tensor, columns: int = 0) -> None:
        """The last `columns` are a table's, which are standardised already."""
        width = vectors.shape[1] - columns
        self.mean[:width] = vectors[:, :width].mean(dim=0)
        self.scale[:width] = _safe_deviation(vectors[:, :width])
        self.scale[width:] = 1 / column_gain(width, max(1, columns))

    def forward(self, vectors: Tensor) -> Tensor:
        return (vectors - self.mean) / self.scale


class DenseBody(nn.Module):
    """One run's layers of a dense backbone. The module "0" flattens the inputs, or scales a frozen model's."""

    def __init__(
        self,
        layers: Sequence[str],
        wiring: Callable[[Any, Tensor], Tensor],
        n_inputs: int,
        settings: Settings,
    ) -> None:
        """`layers` and `wiring` are the backbone's `layers` and `forward`."""
        super().__init__()
        self._wiring, self.dropout = wiring, settings.dropout or 0.0
        self.add_module("0", Standardise(n_inputs) if settings.freeze else nn.Flatten())
        for place, name in enumerate(layers):
            self.add_module(name, nn.Linear(settings.width if place else n_inputs, settings.width))

    def linear(self, name: str, units: Tensor) -> Tensor:
        return self.get_submodule(name)(units)

    def hidden(self, name: str, units: Tensor) -> Tensor:
        return dropout(self.linear(name, units).relu(), self.dropout, self.training)

    def forward(self, inputs: Tensor) -> Tensor:
        return self._wiring(self, self.get_submodule("0")(inputs))

    def activations(self, inputs: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """Its output; and the units that each hidden layer takes, which in a residual network are the sums."""
        first, passed = self.get_submodule("0")(inputs), list[Tensor]()

        def hidden(name: str, units: Tensor) -> Tensor:
            passed.append(units)
            return self.hidden(name, units)

        last = self._wiring(SimpleNamespace(linear=self.linear, hidden=hidden), first)
        layers = [units for units in (*passed, last) if units is not first]
        return last, {f"layer {place}": units for place, units in enumerate(layers, start=1)}


class ScaledConvolution(nn.Conv2d):
    """It takes each channel in units of its deviation, since a transformer has a few huge ones.

    The scale goes into the weights, which are far fewer than the map's values. A batch norm must follow.
    """

    scale: Tensor

    def __init__(self, before: int, after: int, kernel: int, stride: int) -> None:
        super().__init__(before, after, kernel, stride, kernel // 2, bias=False)
        self.register_buffer("scale", torch.ones(before))

    def fit(self, maps: Tensor) -> None:
        """(…, channels)"""
        self.scale.copy_(_safe_deviation(maps.flatten(0, -2).float()))

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight / self.scale[:, None, None], None)


class MapBody(nn.Module):
    """(B, V, height, width, channels) to (B, width): convolutions, averaged over the map and over the views."""

    def __init__(self, channels: int, convolutions: Sequence[tuple[int, int, int]], dropout: float) -> None:
        super().__init__()
        self.layers, self.dropout = nn.Sequential(), nn.Dropout(dropout)
        for after, kernel, stride in convolutions:
            plain = partial(nn.Conv2d, padding=kernel // 2, bias=False)
            convolution = (plain if self.layers else ScaledConvolution)(channels, after, kernel, stride)
            self.layers.extend([convolution, nn.BatchNorm2d(channels := after), nn.ReLU(inplace=True)])

    def forward(self, maps: Tensor) -> Tensor:
        units = self.layers(maps.flatten(0, 1).permute(0, 3, 1, 2)).mean(dim=(2, 3))
        return self.dropout(units.unflatten(0, maps.shape[:2]).mean(dim=1))
