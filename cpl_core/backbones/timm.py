"""Any of timm's image models, fine-tuned or frozen."""

import math
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cpl_core.backbones.base import Cut
from cpl_core.backbones.mlp import Mlp
from cpl_core.backbones.pretrained import LOCAL, PretrainedBackbone, placed, require_hub, tensors_digest
from cpl_core.backbones.readout import MapReadout
from cpl_core.common.errors import UserError, counted, first_line, listed
from cpl_core.settings import CROPPING, Settings

if TYPE_CHECKING:
    from torch import Tensor, nn

    from cpl_core.runs.schema import RunInfo

# Models cut an image into patches, or halve it several times.
_MULTIPLES = (1, 4, 8, 14, 16, 32, 64, 96, 224)
# Where the map is read: in the last stage that is this fine, or after this share of a plain transformer.
_USUAL_REDUCTION, _USUAL_DEPTH = 8, 1 / 3


class TimmModel(PretrainedBackbone):
    def body(self, settings: Settings, example: "Tensor", fetch_weights: bool) -> tuple["nn.Module", int]:
        pretrained, size = settings.pretrained and fetch_weights, (example.shape[3], example.shape[2])
        return timm_body(self.name, pretrained, settings.dropout or 0.0, size, settings.weights)

    def activations(self, body: "nn.Module", inputs: "Tensor") -> tuple["Tensor", dict[str, "Tensor"]]:
        from cpl_core.backbones.activations import stage_activations

        return stage_activations(body, inputs)

    def with_cut(self, settings: Settings) -> Settings:
        if not settings.freeze:
            return settings
        stages = settings.stages
        if stages is None:
            stages = (settings.readout != "mean" and _usual_stage(self.name)) or "all"
        readout = "map" if isinstance(stages, int) else "mean"
        if "map" in (readout, settings.readout) and stages not in range(1, len(_reductions(self.name)) + 1):
            count = len(_reductions(self.name))
            advice = f"Give --stages a number from 1 to {count}" if count else "Use --readout mean"
            raise UserError(f"timm lists {counted(count, 'stage')} with a map for {self.name}. {advice}.")
        return settings.model_copy(update={"stages": stages, "readout": readout})

    def cut(self, settings: Settings) -> Cut:
        if not settings.freeze:
            return Cut(None, self)
        return Cut(partial(self._frozen, settings), MapReadout() if settings.readout == "map" else Mlp())

    def _frozen(self, settings: Settings, info: "RunInfo") -> "nn.Module":
        from cpl_core.backbones.activations import thinned
        from cpl_core.backbones.frozen import AveragedStages, StageMap

        recipe = info.images
        assert recipe is not None
        if not isinstance(settings.stages, int):
            whole = self._fixed(settings, recipe.input_size)
            return AveragedStages(
                whole, settings.augment, settings.stages == "last", recipe.channels_by_size
            ).eval()
        read = thinned({f"stage {place + 1}": place for place in range(settings.stages)})
        extractor = self._fixed(
            settings, recipe.input_size, features_only=True, out_indices=tuple(read.values())
        )
        return StageMap(extractor, settings.augment, list(read)).eval()

    def _fixed(self, settings: Settings, size: tuple[int, int] | None, **options: Any) -> "nn.Module":
        import torch

        with torch.random.fork_rng(devices=[]):
            # A model that is not pretrained must be the same one again at prediction.
            torch.default_generator.manual_seed(0)
            return timm_body(self.name, settings.pretrained, 0.0, size, settings.weights, **options)[0]

    def reads(self, settings: Settings) -> tuple[str, ...]:
        return (*super().reads(settings), "pretrained", "weights", *["readout", "stages"] * settings.freeze)

    def checked(self, settings: Settings) -> Settings:
        if settings.weights and not settings.pretrained:
            raise UserError("--weights are for a pretrained timm model. Leave out --no-pretrained.")
        if (
            settings.readout
            and settings.stages
            and isinstance(settings.stages, int) != (settings.readout == "map")
        ):
            raise UserError(
                "--stages takes one stage's number with --readout map, and all or last with mean."
            )
        if settings.freeze and settings.augment in CROPPING:
            raise UserError(
                f"A frozen model sees each image only once, so --augment {settings.augment} cannot crop it anew. "
                "Use flip or flips, or leave out --augment or --freeze."
            )
        name = placed(self.name) if self.name.startswith(LOCAL) else self.name
        return settings.model_copy(
            update={"backbone": name, "weights": settings.weights and placed(settings.weights)}
        )

    def defaults(self, settings: Settings, samples: float, on_vectors: bool) -> dict[str, object]:
        own: dict[str, object] = {} if settings.freeze or "resnet" in self.name else {"lr": 1e-4}
        return super().defaults(settings, samples, on_vectors) | own

    def image_size(self, native: int) -> int:
        return self.image_config()["input_size"][-1]

    def image_config(self) -> dict[str, Any]:
        return timm_config(self.name)

    def accepted_size(self, wanted: tuple[int, int]) -> tuple[int, int]:
        return accepted_size(self.name, wanted)

    def hub_digest(self, settings: Settings) -> str | None:
        if not (settings.freeze and settings.pretrained) or settings.weights or self.name.startswith(LOCAL):
            return None
        # At its own size, where no weight is interpolated.
        weights = self._fixed(settings, None).state_dict().values()
        return tensors_digest(tensor for tensor in weights if tensor.is_floating_point())


def timm_config(name: str) -> dict[str, Any]:
    import timm

    if name.startswith(("hf-hub:", "hf_hub:", LOCAL)):
        return _published_config(name)
    try:
        config = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
    except RuntimeError:
        config = None
    if config is None and Path(name).suffix in (".safetensors", ".pth", ".pt", ".bin", ".ckpt"):
        raise UserError("A file of weights does not say its model. Write --backbone resnet18 --weights FILE.")
    if config is None:
        raise UserError(
            f"There is no backbone {name!r}. Use mlp, cnn, a timm name such as resnet18.a1_in1k, "
            "hf-hub:OWNER/MODEL, local-dir:FOLDER, or FILE.py:function."
        )
    return config.to_dict()


@cache
def _published_config(name: str) -> dict[str, Any]:
    import timm
    import torch

    try:
        if not name.startswith(LOCAL):
            require_hub(name.partition(":")[2])
        with torch.device("meta"), torch.random.fork_rng(devices=[]):
            model: Any = timm.create_model(name)
    except Exception as error:
        # The hub's client raises its own kinds of error, which change between versions.
        raise UserError(
            f"{name} could not be loaded: {first_line(error)} It needs a config.json in timm's format."
        ) from error
    return timm.models.PretrainedCfg().to_dict() | model.pretrained_cfg


@cache
def _reductions(name: str) -> list[int]:
    """How many pixels lie between two places of each stage's map. Empty if timm cannot cut this model."""
    import timm
    import torch

    timm_config(name)
    # A model refuses with any kind of error.
    with suppress(Exception), torch.device("meta"), torch.random.fork_rng(devices=[]):
        extractor: Any = timm.create_model(name, features_only=True)
        return [stage["reduction"] for stage in extractor.feature_info.info]
    return []


def _usual_stage(name: str) -> int:
    """Its number, or 0 for none. A plain transformer's stages are its blocks, which all have one resolution."""
    if len(set(reductions := _reductions(name))) <= 1:
        return math.ceil(len(reductions) * _USUAL_DEPTH)
    return max(1, sum(reduction <= _USUAL_REDUCTION for reduction in reductions))


def size_option(name: str, size: tuple[int, int]) -> dict[str, Any]:
    """What timm must be told to build a model of a fixed size for images of another (width, height)."""
    config = timm_config(name)
    is_other = config["fixed_input_size"] and size[::-1] != tuple(config["input_size"][1:])
    return {"img_size": size[::-1]} if is_other else {}


@cache
def accepted_size(name: str, wanted: tuple[int, int]) -> tuple[int, int]:
    """The (width, height) nearest to `wanted` that the model takes. It is tried on tensors with no memory."""
    import timm
    import torch

    if wanted[::-1] == tuple(timm_config(name)["input_size"][1:]):
        return wanted
    for multiple in _MULTIPLES:
        width, height = (multiple * max(1, round(side / multiple)) for side in wanted)
        # A model refuses a size with any kind of error. If it refuses all, building it says why.
        with suppress(Exception), torch.device("meta"), torch.no_grad(), torch.random.fork_rng(devices=[]):
            body = timm.create_model(name, num_classes=0, **size_option(name, (width, height)))
            body.eval()(torch.zeros(1, 3, height, width))
            return width, height
    return wanted


def timm_body(
    name: str,
    pretrained: bool,
    dropout: float = 0.0,
    size: tuple[int, int] | None = None,
    weights: str | None = None,
    **options: Any,
) -> tuple["nn.Module", int]:
    """The model without its classifier, and the width of its output, for images of (width, height)."""
    import timm
    import torch

    size = size or timm_config(name)["input_size"][:0:-1]
    assert size is not None
    options |= size_option(name, size)
    if weights and pretrained:
        options["pretrained_cfg_overlay"] = {"file": weights, "custom_load": False, "source": None}
    source = (
        timm_config(name).get("hf_hub_id")
        if pretrained and not weights and not name.startswith(LOCAL)
        else None
    )
    try:
        if source:
            require_hub(source)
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
            output = body.eval()(torch.zeros(1, 3, *reversed(size)))
            _, width = (0, 0) if "features_only" in options else output.shape
    except (RuntimeError, AssertionError, ValueError, AttributeError) as error:
        raise UserError(
            f"{name} cannot take colour images of {size[0]} × {size[1]} pixels: {first_line(error)} "
            "Choose another --image-size or --backbone."
        ) from error
    return body.train(), width


def _require_loaded(body: "nn.Module", name: str, weights: str, options: dict[str, Any]) -> None:
    """timm only logs the weights that a file lacks. They stay random, so a second load shows them."""
    import timm
    import torch

    with torch.random.fork_rng(devices=[]):
        again = timm.create_model(name, pretrained=True, num_classes=0, **options).state_dict()
    if lacking := [key for key, weight in body.named_parameters() if not torch.equal(weight, again[key])]:
        raise UserError(f"{weights} lacks {listed(lacking, 3)} of {name}. Check --backbone and --weights.")
