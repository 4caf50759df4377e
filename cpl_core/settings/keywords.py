"""The keywords of Python's functions, for editors and type checkers. `settings.py` describes and checks each one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict


class ReadingKeywords(TypedDict, total=False):
    """The fields of `DataSpec`."""

    label: str | Sequence[str] | None
    rater: str | Sequence[str] | None
    counts: Sequence[str]
    classes: Sequence[str | float] | None
    bins: int | Sequence[float] | None
    group: str | None
    split_column: str | None
    id_column: str | None
    drop: Sequence[str]
    show_columns: Sequence[str]
    decimal: Literal[".", ","] | None
    encoding: str | None
    sheet: str | None
    images: str | Path | None
    image_column: str | None
    text_column: str | Sequence[str] | None
    with_columns: bool
    header: bool | None
    missing: str | float | Sequence[str | float]
    # A path, or data in memory.
    test: Any
    test_images: str | Path | None
    label_pattern: str | None
    weight_column: str | None
    root: str | Path | None
    folds: int | None
    fold: int | None
    category: str | None
    n_classes: int | None
    noise: float | None
    n_raters: int | None


class MethodKeywords(TypedDict, total=False):
    """The fields of `MethodOptions`."""

    scale: float
    alpha: float
    tau_poisson: float
    tau_binomial: float
    soft_loss: Literal["paper", "released"]
    q_gradient: bool
    sord_sharpness: float
    pair_weight: float
    gp_prior_weight: float
    poes_prior_weight: float
    poes_triplet_weight: float
    decision: Literal["own", "median"]


class TrainingKeywords(ReadingKeywords, MethodKeywords, total=False):
    """Those of `DataSpec` and of `Settings`. A type checker knows an option of your own only inside `set`."""

    backbone: str | Path | Callable[[int], Any] | None
    freeze: bool
    readout: Literal["mean", "map"] | None
    stages: Literal["last", "all"] | int | None
    fine_tune: bool
    weights: str | Path | None
    max_tokens: int
    text_prefix: str
    pretrained: bool
    epochs: int
    least_steps: int | None
    dim: int
    width: int
    pieces: int
    dropout: float | None
    batch_size: int | None
    lr: float | None
    proxy_lr_factor: float
    weight_decay: float | None
    optimizer: Literal["adamw", "sgd"]
    schedule: Literal["cosine", "constant"]
    average: float
    ratings: Literal["all", "median"]
    balance: bool
    class_weights: Literal["none", "balanced"]
    image_size: int | None
    augment: Literal["none", "flip", "flips", "crop", "strong"] | None
    val_share: float
    test_share: float
    train_size: int | None
    label_noise: float
    hide_class: str | int | None
    tracked: int | None
    snapshots: int
    set: Mapping[str, bool | float | str] | Iterable[str]


class ComparisonKeywords(TrainingKeywords, total=False):
    """Those, and the fields of `ComparisonRequest`."""

    # Names, classes of your own, and scikit-learn estimators.
    methods: Any
    control: Any
    repeats: int
    trials: int
    inner_folds: int
    seed: int
    settings: Mapping[str, Any]
    sweep: Mapping[str, Sequence[Any]]
    record: bool
    device: str
    stack: int | None
