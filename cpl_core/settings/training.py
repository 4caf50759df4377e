"""How one run trains."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from cpl_core.common.errors import UserError
from cpl_core.own_code.reference import Name, Reference
from cpl_core.settings.strict import Described

DEFAULT_EPOCHS = 40
LEAST_STEPS = 400
# Pictures and measures are of held-out samples. Training samples are there to be compared with them.
TRACKED_HELD_OUT, TRACKED_TRAINING = 1000, 300
USUAL_TRACKED = TRACKED_HELD_OUT + TRACKED_TRAINING
# The settings that make the problem harder, and not the model different.
HARDSHIPS = ("train_size", "label_noise", "hide_class")
# The augmentations that crop.
CROPPING = ("crop", "strong")


def named_values(entries: Any) -> dict[str, Any]:
    """Of a mapping, of pairs, or of texts such as "height=2"."""
    if isinstance(entries, Mapping):
        entries = entries.items()
    values = {}
    for entry in [entries] if isinstance(entries, str) else entries:
        name, *value = map(str.strip, entry.split("=", 1)) if isinstance(entry, str) else entry
        if not name or len(value) != 1:
            raise UserError(f"Write --set as NAME=VALUE, and not as {entry!r}.")
        values[name.replace("-", "_")] = value[0]
    return values


class MethodOptions(Described):
    """The flags for the options that the paper's methods and baselines declare. Any other option goes by `set`."""

    scale: float = Field(6.0, gt=0, le=1000)
    """The cosine similarity is multiplied by this scale s. A higher one makes P sharper."""
    alpha: float = Field(6.0, ge=0)
    """Soft-CPL multiplies its unimodal loss by this weight α."""
    tau_poisson: float = Field(0.11, ge=1e-3)
    """The Poisson target has this temperature τ. A lower one makes it narrower."""
    tau_binomial: float = Field(0.13, ge=1e-3)
    """The binomial target has this temperature τ. A lower one makes it narrower."""
    soft_loss: Literal["paper", "released"] = "paper"
    """Take Soft-CPL's loss from the paper, or from the code that its authors released."""
    q_gradient: bool = False
    """Let the basic loss's gradient pass through Q, which makes the proxies collapse."""
    sord_sharpness: float = Field(1.0, gt=0)
    """SORD's soft labels fall this fast with the distance between classes."""
    pair_weight: float = Field(1.0, ge=0)
    """CNNPOR multiplies its pairwise loss by this weight."""
    gp_prior_weight: float = Field(1.0, ge=0)
    """GP-DNNOR multiplies its prior by this weight."""
    poes_prior_weight: float = Field(1e-4, ge=0)
    """POEs multiplies its prior by this weight."""
    poes_triplet_weight: float = Field(1e-4, ge=0)
    """POEs multiplies its triplet loss by this weight."""
    decision: Literal["own", "median"] = "own"
    """Predict by each method's own rule, or by the median of P, which has the least expected MAE."""


class Settings(MethodOptions):
    """How one run trains. A setting left at None is chosen from the data and the backbone."""

    backbone: Name | None = None
    """Choose the network. Tables take mlp or residual-mlp, images take cnn or a timm model such as
    resnet18.a1_in1k, and text takes a Hugging Face encoder. For your own, write FILE.py:function."""
    freeze: bool = False
    """Keep a pretrained image model fixed, and train only a small network after it. This is far quicker on a CPU."""
    readout: Literal["mean", "map"] | None = None
    """Learn from a frozen model's map of the image, or far more quickly from its mean over the image. By default,
    training takes map, and a comparison or an audit takes mean."""
    stages: Literal["last", "all"] | int | None = None
    """Read these stages of a frozen model: all or last for their means, or one stage's number for its map."""
    fine_tune: bool = False
    """Train the text encoder too. By default it is kept fixed."""
    weights: str | None = None
    """Load a timm model's weights from this file, and download none."""
    max_tokens: int = Field(256, ge=4, le=32_768)
    """Cut a longer text after this many tokens."""
    text_prefix: str = ""
    """Put this before every text, for an encoder that expects it, as e5 expects "query: "."""
    pretrained: bool = True
    """Start a timm model from its published weights, as is the default, and not from random ones."""
    epochs: int = Field(DEFAULT_EPOCHS, ge=1, le=100_000)
    """Pass over the training set this many times. Left open, it is fitted to small data and to pretrained models."""
    least_steps: int | None = Field(None, ge=0, le=100_000)
    """Small data gets more epochs, until there are about this many steps. The default is 400 for an MLP, unless
    --epochs is given."""
    dim: int = Field(64, ge=1, le=4096)
    """The features and proxies have this many dimensions. With 2, the player draws them as they are."""
    width: int = Field(128, ge=1, le=8192)
    """Each hidden layer of an MLP has this many units."""
    pieces: int = Field(0, ge=0, le=64)
    """Also give the MLP each numeric column cut into this many linear pieces."""
    dropout: float | None = Field(None, ge=0, lt=1)
    """Drop this share of the hidden units in training. By default it suits the network."""
    batch_size: int | None = Field(None, ge=2)
    """Each step learns from about this many samples. By default it suits the data and the network."""
    lr: float | None = Field(None, gt=0)
    """The network's learning rate peaks at this value. By default it suits the network."""
    proxy_lr_factor: float = Field(10.0, gt=0)
    """The proxies learn this many times faster than the network."""
    weight_decay: float | None = Field(None, ge=0)
    """Shrink the weights by this much at each step. The default is 0.01, or 0.1 on a frozen model's map."""
    optimizer: Literal["adamw", "sgd"] = "adamw"
    """Train with adamw, or with sgd at a momentum of 0.9."""
    schedule: Literal["cosine", "constant"] = "cosine"
    """With cosine, the learning rate warms up and then decays. With constant, it stays."""
    average: float = Field(0.0, ge=0)
    """Validate and keep a running average of the weights, over about this many epochs."""
    ratings: Literal["all", "median"] = "all"
    """Learn from all of a sample's ratings, or only from their median. Both are scored against all."""
    balance: bool = False
    """Draw every class equally often in training."""
    class_weights: Literal["none", "balanced"] = "none"
    """With balanced, the loss is weighed so that every class counts equally. With none, it is not."""
    image_size: int | None = Field(None, ge=8, le=1024)
    """Resize the images to about the area of a square with this many pixels a side."""
    augment: Literal["none", "flip", "flips", "crop", "strong"] | None = None
    """Vary the training images: flip mirrors them left to right, and flips also top to bottom. crop mirrors and
    crops them at random, and strong also changes colours and erases patches. none leaves them as they are. The
    usual default is flip."""
    val_share: float = Field(0.15, gt=0, lt=0.5)
    """Hold out this share of the data to choose the kept epoch."""
    test_share: float = Field(0.15, gt=0, lt=0.5)
    """Hold out this share of the data for the result."""
    train_size: int | None = Field(None, ge=2)
    """Train on only this many samples. The validation set shrinks in step."""
    label_noise: float = Field(0.0, ge=0, le=1)
    """Move this share of the training and validation labels to a neighbouring class."""
    hide_class: str | None = None
    """Keep this class out of training and validation."""
    tracked: int | None = Field(None, ge=10, le=20_000)
    """Record this many samples for the player, most of them held out. Left open, it is at most 1,300."""
    snapshots: int = Field(64, ge=2, le=2000)
    """Record at most this many snapshots for the player."""
    set: tuple[tuple[str, bool | int | float | str], ...] = ()
    """Set any other option that a method declares, as NAME=VALUE."""

    @model_validator(mode="before")
    @classmethod
    def _named_values(cls, fields: object) -> object:
        """`set` may be a mapping, or texts. A name that is one of the settings sets that."""
        if not isinstance(fields, dict) or not fields.get("set"):
            return fields
        values = named_values(fields["set"])
        ours = {name: values.pop(name) for name in values.keys() & cls.model_fields.keys()}
        return fields | ours | {"set": tuple(sorted(values.items()))}

    @classmethod
    def with_own(cls, fields: Mapping[str, Any]) -> Self:
        """From fields among which every unknown name is an option of a user's method."""
        names = [name for name in fields if name not in cls.model_fields]
        values = named_values(fields.get("set", ())) | {name: fields[name] for name in names}
        rest = {name: value for name, value in fields.items() if name not in names}
        return cls.model_validate(rest | {"set": tuple(values.items())})

    @model_validator(mode="before")
    @classmethod
    def _epochs_as_given(cls, fields: object) -> object:
        """Epochs that are asked for are kept, also where they happen to be the default."""
        if isinstance(fields, dict) and str(fields.get("epochs")) == str(DEFAULT_EPOCHS):
            return {"least_steps": 0} | fields
        return fields

    @field_validator("backbone")
    @classmethod
    def _trimmed(cls, name: str | Reference | None) -> str | Reference | None:
        return name.strip() or None if isinstance(name, str) else name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.balance and self.class_weights == "balanced":
            raise ValueError(
                "--balance and --class-weights balanced would favour rare classes twice. Choose one."
            )
        if self.freeze and self.fine_tune:
            raise ValueError("--freeze keeps the backbone fixed, and --fine-tune trains it. Choose one.")
        return self
