"""What every backbone offers. torch loads only once a network is built, so a study is planned without it."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from cpl_core.common.errors import UserError
from cpl_core.settings import DEFAULT_EPOCHS, LEAST_STEPS, USUAL_TRACKED, Settings

if TYPE_CHECKING:
    from torch import Tensor, nn

    from cpl_core.backbones.network import Network
    from cpl_core.own_code.loading import CodeReference
    from cpl_core.runs.schema import RunInfo

# By setting, the values that a comparison tries.
Space = Mapping[str, Sequence[Any]]
# The settings that belong to backbones.
BACKBONE_SETTINGS = ("freeze", "readout", "stages", "fine_tune", "pretrained", "weights", "width", "dropout")


class Cut(NamedTuple):
    """A network in two parts. The frozen part's output is cached, and only the learning part trains."""

    # Builds it, for a run's recipe. None where all of the network learns.
    frozen: Callable[["RunInfo"], "nn.Module"] | None
    learning: "Backbone"


class Backbone:
    """The network between the inputs and the features. A subclass writes `body`, and what else differs."""

    name: str
    # The kinds of input that it takes.
    takes: tuple[str, ...] = ("images",)
    # Whether it can lie channels-last in memory, which is faster but breaks a `view`.
    takes_channels_last = True
    # Its layers, if all are fully connected. Many runs of such a one on vectors are one batched model.
    layers: tuple[str, ...] = ()
    # About what a step keeps for its backward pass. If this is known, several runs can share each step.
    bytes_a_pixel = 0
    # A user's function, if it is one.
    code: "CodeReference | None" = None

    def body(self, settings: Settings, example: "Tensor", fetch_weights: bool) -> tuple["nn.Module", int]:
        """A module from a batch like `example` to (B, width), and that width."""
        raise NotImplementedError

    def network(self, settings: Settings, example: "Tensor", fetch_weights: bool = True) -> "Network":
        """The learning part, up to the (B, D) features, for resolved settings and batches like `example`."""
        from cpl_core.backbones.network import Network

        body, width = self.cut(settings).learning.body(settings, example, fetch_weights)
        return Network(body, width, settings.dim)

    def activations(self, body: "nn.Module", inputs: "Tensor") -> tuple["Tensor", dict[str, "Tensor"]]:
        """What `body` gives for a batch, and what its layers give on the way: by name, each (B, its width)."""
        from cpl_core.backbones.activations import block_taps, tapped

        with tapped(block_taps(body), len(inputs)) as layers:
            return body(inputs), layers

    def with_cut(self, settings: Settings) -> Settings:
        """With the settings filled in that say where it is cut."""
        return settings

    def cut(self, settings: Settings) -> Cut:
        return Cut(None, self)

    def reads(self, settings: Settings) -> tuple[str, ...]:
        """Those of `BACKBONE_SETTINGS` that can change it."""
        return ("dropout",)

    def checked(self, settings: Settings) -> Settings:
        """With its paths placed. A setting that it cannot follow is an error. Nothing is loaded."""
        if settings.fine_tune:
            raise UserError("--fine-tune needs a pretrained model: add --text-column, or a timm --backbone.")
        if settings.weights:
            raise UserError("--weights are for a pretrained timm model. Name it with --backbone.")
        if settings.freeze:
            raise UserError(
                "--freeze needs a pretrained model. Add --backbone resnet18.a1_in1k, or another timm name."
            )
        return settings

    def defaults(self, settings: Settings, samples: float, on_vectors: bool) -> dict[str, object]:
        """For the settings that are left open, on about so many samples. docs/results.md says how they were tuned."""
        if on_vectors:
            return small_network_defaults(settings, samples)
        # Each tracked training sample is one more pass at every snapshot, so only enough to match the held-out ones.
        tracked = min(USUAL_TRACKED, max(300, 100 * round(0.4 * samples / 100)))
        return {"batch_size": 32, "lr": 1e-3, "dropout": 0.0, "tracked": tracked, "least_steps": 0}

    def tries(self, defaults: Settings) -> Space:
        """Around these resolved settings."""
        rates = [float(f"{factor * (defaults.lr or 0):.1g}") for factor in (1 / 3, 1, 3)]
        if self.cut(defaults).learning.layers:
            return {"lr": rates, "dropout": (0.0, 0.1, 0.3), "weight_decay": (0.01, 0.3)}
        return {"lr": rates, "weight_decay": (0.01, 0.1, 1.0)}

    def image_size(self, native: int) -> int:
        """The side to resize to, where the images' own is about `native`."""
        return min(native, 224)

    def image_config(self) -> dict[str, Any]:
        """Any `mean`, `std` and `fixed_input_size` that it was pretrained with."""
        return {}

    def accepted_size(self, wanted: tuple[int, int]) -> tuple[int, int]:
        """The (width, height) nearest to `wanted` that it takes."""
        return wanted

    def local_digest(self, settings: Settings) -> str | None:
        """Of pretrained weights in a file or a folder."""
        return None

    def hub_digest(self, settings: Settings) -> str | None:
        """Of what it downloads and a run does not store. This loads the model."""
        return None


def small_network_defaults(settings: Settings, samples: float) -> dict[str, object]:
    # 64, but less where an epoch would have too few steps to learn, and more where it would have over a hundred.
    batch = max(min(64, samples / 24), samples / 150)
    return {
        "batch_size": min(1024, max(16, 2 ** round(math.log2(batch)))),
        "lr": 3e-3,
        "dropout": 0.3 if settings.freeze else 0.1,
        "tracked": USUAL_TRACKED,
        "least_steps": LEAST_STEPS if settings.epochs == DEFAULT_EPOCHS else 0,
    }
