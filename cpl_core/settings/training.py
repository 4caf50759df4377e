"""How one run trains."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from cpl_core.common.errors import UserError
from cpl_core.own_code.reference import Name, Reference
from cpl_core.settings.strict import Strict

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


class MethodOptions(Strict):
    """The flags for the options that the paper's methods and baselines declare. Any other option goes by `set`."""

    scale: float = Field(6.0, gt=0, le=1000, description="s: how sharp the cosine similarity is.")
    alpha: float = Field(6.0, ge=0, description="α: the weight of the unimodal loss in Soft-CPL.")
    tau_poisson: float = Field(0.11, ge=1e-3, description="τ of the Poisson target: lower is narrower.")
    tau_binomial: float = Field(0.13, ge=1e-3, description="τ of the binomial target: lower is narrower.")
    soft_loss: Literal["paper", "released"] = Field(
        "paper", description="Soft-CPL's loss as the paper gives it, or as its released code does."
    )
    q_gradient: bool = Field(
        False, description="Let the basic loss's gradient pass through Q, which collapses it."
    )
    sord_sharpness: float = Field(
        1.0, gt=0, description="How fast SORD's soft labels fall with class distance."
    )
    pair_weight: float = Field(1.0, ge=0, description="The weight of CNNPOR's pairwise loss.")
    gp_prior_weight: float = Field(1.0, ge=0, description="The weight of GP-DNNOR's prior.")
    poes_prior_weight: float = Field(1e-4, ge=0, description="The weight of POEs' prior.")
    poes_triplet_weight: float = Field(1e-4, ge=0, description="The weight of POEs' triplet loss.")
    decision: Literal["own", "median"] = Field(
        "own",
        description="Predict by each method's own rule, or by P's median, which has the least expected MAE.",
    )


class Settings(MethodOptions):
    """How one run trains. A setting left at None is chosen from the data and the backbone."""

    backbone: Name | None = Field(
        None,
        description="mlp or residual-mlp for tables; cnn or a timm name for images; a Hugging Face encoder for text; "
        "or FILE.py:function for your own.",
    )
    freeze: bool = Field(
        False, description="Keep a timm model fixed and train a small network on its features."
    )
    readout: Literal["mean", "map"] | None = Field(
        None,
        description="Learn from one stage's map of a frozen timm model, or far more quickly from each stage's mean "
        "over the image. Training takes map, and a comparison mean.",
    )
    stages: Literal["last", "all"] | int | None = Field(
        None, description="Which stages are read: all or last for their means, or one's number for its map."
    )
    fine_tune: bool = Field(False, description="Train a text encoder too. By default it is kept fixed.")
    weights: str | None = Field(
        None, description="A file of weights for a timm model, in place of a download."
    )
    max_tokens: int = Field(256, ge=4, le=32_768, description="A longer text is cut after this many tokens.")
    text_prefix: str = Field(
        "", description='Goes before every text, for an encoder that expects it: "query: " for e5.'
    )
    pretrained: bool = Field(True, description="Start a timm model from its published weights.")
    epochs: int = Field(DEFAULT_EPOCHS, ge=1, le=100_000, description="Passes over the training set.")
    least_steps: int | None = Field(
        None,
        ge=0,
        le=100_000,
        description="Small data gets more epochs, until there are about this many steps: "
        f"{LEAST_STEPS} for an MLP, unless --epochs is given.",
    )
    dim: int = Field(
        64, ge=1, le=4096, description="D: the size of the feature space. At 2 it is drawn as it is."
    )
    width: int = Field(128, ge=1, le=8192, description="Units in each of an MLP's hidden layers.")
    pieces: int = Field(
        0, ge=0, le=64, description="Also give the MLP each numeric column cut into this many linear pieces."
    )
    dropout: float | None = Field(None, ge=0, lt=1, description="Share of hidden units dropped in training.")
    batch_size: int | None = Field(None, ge=2, description="Samples in one step.")
    lr: float | None = Field(None, gt=0, description="The network's peak learning rate.")
    proxy_lr_factor: float = Field(10.0, gt=0, description="How many times faster the proxies learn.")
    weight_decay: float | None = Field(
        None, ge=0, description="Shrinks the weights at each step: 0.01, or 0.1 on a frozen map."
    )
    optimizer: Literal["adamw", "sgd"] = Field("adamw", description="AdamW, or SGD with momentum 0.9.")
    schedule: Literal["cosine", "constant"] = Field(
        "cosine", description="Warm up and then decay the learning rate, or hold it."
    )
    average: float = Field(
        0.0, ge=0, description="Judge and keep the weights' running average over about this many epochs."
    )
    ratings: Literal["all", "median"] = Field(
        "all",
        description="Learn from all of a sample's ratings, or from their median. Both are scored against all.",
    )
    balance: bool = Field(False, description="Draw every class equally often in training.")
    class_weights: Literal["none", "balanced"] = Field(
        "none", description="balanced weighs the loss so that every class counts equally."
    )
    image_size: int | None = Field(
        None, ge=8, le=1024, description="Images are resized to about this many pixels squared."
    )
    augment: Literal["none", "flip", "flips", "crop", "strong"] | None = Field(
        None,
        description="Mirror images left to right (flip, the usual choice) or both ways (flips). "
        "crop mirrors and crops at random, and strong also changes colours and erases patches.",
    )
    val_share: float = Field(0.15, gt=0, lt=0.5, description="Share of the data that chooses the epoch.")
    test_share: float = Field(
        0.15, gt=0, lt=0.5, description="Share of the data that is held out for the result."
    )
    train_size: int | None = Field(
        None, ge=2, description="Train on only this many samples. The validation set shrinks in step."
    )
    label_noise: float = Field(
        0.0,
        ge=0,
        le=1,
        description="Move this share of training and validation labels to a neighbouring class.",
    )
    hide_class: str | None = Field(None, description="Keep this class out of training and validation.")
    tracked: int | None = Field(
        None,
        ge=10,
        le=20_000,
        description="Samples recorded for the player, mostly held out: 1,300, or fewer in fine-tuning on little data.",
    )
    snapshots: int = Field(64, ge=2, le=2000, description="The most snapshots to record.")
    set: tuple[tuple[str, bool | int | float | str], ...] = Field(
        (), description="NAME=VALUE: an option that a method declares."
    )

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
