"""Networks from inputs to (B, D) features: an MLP, a small CNN, any timm model, or a user's own."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from cpl_core.errors import UserError, first_line, listed
from cpl_core.own_code import blamed_on
from cpl_core.settings import Settings
from cpl_core.training.backbone_names import OWN_BACKBONES as OWN_BACKBONES
from cpl_core.training.backbone_names import is_own, own_function, size_option
from cpl_core.training.backbone_names import timm_config as timm_config


class Network(nn.Module):
    """A body, in half precision where that is given, and a float32 linear map to the feature space."""

    def __init__(self, body: nn.Module, width: int, dim: int) -> None:
        super().__init__()
        self.body = body
        self.to_features = nn.Linear(width, dim)

    def forward(self, inputs: Tensor, precision: torch.dtype | None = None) -> Tensor:
        with torch.autocast(inputs.device.type, precision, enabled=precision is not None):
            hidden = self.body(inputs)
        return self.to_features(hidden.to(self.to_features.weight.dtype))


class _Contiguous(nn.Module):
    """Images come with their channels last in memory, on which a network's `view` would fail."""

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.contiguous()


class Standardise(nn.Module):
    """Scales a frozen model's features by their mean and deviation in the training set."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, vectors: Tensor) -> None:
        deviation = vectors.std(dim=0, correction=0)
        self.mean.copy_(vectors.mean(dim=0))
        # A channel that is nearly dead in training must not be blown up.
        self.scale.copy_(deviation.clamp_min(0.1 * deviation.mean() + 1e-8))

    def forward(self, vectors: Tensor) -> Tensor:
        return (vectors - self.mean) / self.scale


def _mlp(first: nn.Module, n_inputs: int, settings: Settings) -> nn.Module:
    layers = [first]
    for width in (n_inputs, settings.width):
        layers += [nn.Linear(width, settings.width), nn.ReLU(), nn.Dropout(settings.dropout or 0.0)]
    return nn.Sequential(*layers)


def _cnn(dropout: float) -> tuple[nn.Module, int]:
    layers: list[nn.Module] = []
    for before, after, stride in ((3, 16, 1), (16, 24, 2), (24, 32, 2), (32, 48, 2)):
        layers += [nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(dropout)), after


def timm_body(
    name: str,
    pretrained: bool,
    dropout: float = 0.0,
    size: tuple[int, int] | None = None,
    weights: str | None = None,
) -> tuple[nn.Module, int]:
    """The model without its classifier, and the width of its output, for images of (width, height)."""
    import timm

    size = size or timm_config(name)["input_size"][:0:-1]
    assert size is not None
    options = size_option(name, size)
    if weights and pretrained:
        options["pretrained_cfg_overlay"] = {"file": weights, "custom_load": False, "source": None}
    try:
        body = timm.create_model(name, pretrained=pretrained, num_classes=0, drop_rate=dropout, **options)
    except Exception as error:
        # The hub's client raises its own kinds of error, which change between versions.
        advice = "Check the connection to huggingface.co" if pretrained else "Try another --image-size"
        advice = "Check --weights" if weights and pretrained else advice
        raise UserError(
            f"{name} could not be loaded: {first_line(error)} {advice}, or choose another --backbone."
        ) from error
    if weights and pretrained:
        _require_loaded(body, name, weights, options)
    try:
        with torch.no_grad():
            _, width = body.eval()(torch.zeros(1, 3, *reversed(size))).shape
    except (RuntimeError, AssertionError, ValueError, AttributeError) as error:
        raise UserError(
            f"{name} cannot take colour images of {size[0]} × {size[1]} pixels: {first_line(error)} "
            "Choose another --image-size or --backbone."
        ) from error
    return body.train(), width


def _require_loaded(body: nn.Module, name: str, weights: str, options: dict[str, Any]) -> None:
    """timm only logs the weights that a file lacks. They stay random, so a second load shows them."""
    import timm

    with torch.random.fork_rng(devices=[]):
        again = timm.create_model(name, pretrained=True, num_classes=0, **options).state_dict()
    if lacking := [key for key, one in body.named_parameters() if not torch.equal(one, again[key])]:
        raise UserError(f"{weights} lacks {listed(lacking, 3)} of {name}. Check --backbone and --weights.")


def own_body(backbone: str | None, example: Tensor) -> tuple[nn.Module, int]:
    """What a user's function builds, and the width of its output, for a batch like `example`."""
    make = own_function(backbone)
    with blamed_on(str(backbone)):
        body = make(example.shape[1])
    if not isinstance(body, nn.Module):
        raise UserError(f"{backbone} must return an nn.Module, and not a {type(body).__name__}.")
    # A copy, since the function may hand out one module, which runs must not share.
    body = copy.deepcopy(body).cpu().float()
    with blamed_on(f"{backbone}, on a batch shaped {tuple(example.shape)},"), torch.no_grad():
        hidden = body.eval()(example)
    if not isinstance(hidden, Tensor) or hidden.ndim != 2 or len(hidden) != len(example):
        found = tuple(hidden.shape) if isinstance(hidden, Tensor) else f"a {type(hidden).__name__}"
        raise UserError(
            f"{backbone} must give (B, any width), but for {tuple(example.shape)} it gives {found}. Add nn.Flatten()."
        )
    for parameter in body.parameters():
        parameter.data = parameter.data.clone(memory_format=torch.contiguous_format)
    return nn.Sequential(_Contiguous(), body).train(), hidden.shape[1]


def build_network(
    settings: Settings,
    sample_shape: tuple[int, ...],
    fetch_weights: bool = True,
    dtype: torch.dtype = torch.float32,
) -> Network:
    """For resolved settings, and inputs of this shape: (features,) or (3, height, width)."""
    n_inputs = torch.Size(sample_shape).numel()
    if is_own(settings.backbone):
        body, width = own_body(settings.backbone, torch.zeros(2, *sample_shape, dtype=dtype))
    elif settings.freeze or settings.backbone == "mlp":
        first = Standardise(n_inputs) if settings.freeze else nn.Flatten()
        body, width = _mlp(first, n_inputs, settings), settings.width
    elif settings.backbone == "cnn":
        body, width = _cnn(settings.dropout or 0.0)
    else:
        body, width = timm_body(
            str(settings.backbone),
            settings.pretrained and fetch_weights,
            settings.dropout or 0.0,
            (sample_shape[2], sample_shape[1]),
            settings.weights,
        )
    return Network(body, width, settings.dim)
