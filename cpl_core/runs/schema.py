"""What runs and comparisons store. A change that old readers would misread needs a new format and a migration."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import AliasChoices, BaseModel, Field

from cpl_core.data.images.levels import Levels, ModalityLevels
from cpl_core.data.previews import SampleTexts
from cpl_core.data.ratings import Ratings, Truth
from cpl_core.data.tables.encoding import ColumnCode
from cpl_core.methods.catalog import RIVALS, Similarity, method_title
from cpl_core.own_code.loading import CodeReference

FORMAT = 3
COMPARISON_FORMAT = 2
INFO = "run.json"
PROGRESS = "progress.json"
SAMPLE_ARRAYS = "samples.safetensors"
SAMPLE_TEXTS = "samples.json"
PANEL = "raters.json"
THUMBNAILS = "thumbnails.jpg"
WEIGHTS = "weights.safetensors"
CALIBRATION = "calibration.safetensors"
# The one from training, while one on other samples takes its place.
OWN_CALIBRATION = "own-calibration.safetensors"
FAMILIAR = "familiar.safetensors"
LAYERS = "layers.safetensors"
EXPLANATIONS = "explanations.json.gz"
IMPORTANCE = "importance.json"
# Says in words what a kept winner is.
WINNER_MARK = "winner.txt"
SEAL = "digests.json"
# A kept winner's copies of the local models that it needs.
PRETRAINED = "pretrained"
COMPARISON = "comparison.json"
# Among a comparison's fingerprints, it follows the name of each data set whose folds keep copies together.
COPIES_MARK = "#copies"
TITLE = "title.txt"
LOCK = "writer.lock"
PROJECTIONS = "projections"
# Of a cropped image's shorter side, outside training: the authors resize to 256 and crop 224.
CENTRE_SHARE = 224 / 256
# From this many feature values on, what is shown of a snapshot is stored, so that the player need not read them.
LARGE_FEATURES = 100_000

# By group: "train", "val" and "test" hold metrics, "loss" its terms, "layout" the proxies' diagnostics, "geometry" the
# samples', and "own" a user's.
Measures = dict[str, dict[str, float | None]]
# The columns that name one method's result on one fold of a comparison.
KEYS = ["data", "condition", "method", "repeat", "fold"]
Key = tuple[Any, ...]


def snapshot_name(index: int) -> str:
    return f"snapshots/{index:04d}.safetensors"


def resume_name(snapshot_count: int) -> str:
    return f"resume-{snapshot_count:04d}.safetensors"


class DataInfo(BaseModel):
    name: str
    fingerprint: str
    # The fields of DataSpec that were set.
    spec: dict[str, Any] = {}
    credit: str = ""
    notes: list[str] = []
    # The folder that the spec's relative paths count from.
    base: str | None = None
    # Whether Python handed it over, so that no file holds it.
    in_memory: bool = False
    # A digest of the copies that its split keeps together. None where it has none, and in runs of earlier releases.
    copies: str | None = None
    # How many samples are copies of another, and how many of the data's own test set are therefore not scored.
    copy_count: int = 0
    unscored: int = 0
    # The parts that the data brought itself, and whether it had groups. None in runs of earlier releases.
    given_parts: list[str] | None = None
    has_groups: bool | None = None

    @property
    def split_key(self) -> str:
        """Runs that share this, and a seed, a fold and the shares, have the same split."""
        return self.fingerprint + (self.copies or "")


class ImageRecipe(BaseModel):
    """Sizes are (width, height). They differ where images are cropped."""

    stored_size: tuple[int, int]
    input_size: tuple[int, int]
    mean: tuple[float, ...]
    std: tuple[float, ...]
    # Whether a crop undoes the stretch to `stored_size`, by each image's own proportions. In format 1 none does.
    keeps_proportions: bool = False
    # The values that are black and white in images of more than 8 bits. Format 1 takes their type's whole range.
    levels: tuple[float, float] | None = None
    # Whether a DICOM file goes through its window first. In runs of release 1.1 none does.
    windows_dicom: bool = False
    # Whether a frozen stage's channels are taken to be its first axis of that size, whatever the model says.
    channels_by_size: bool = False

    @property
    def scale(self) -> Levels | None:
        """What `Images.with_levels` takes."""
        return ModalityLevels(*self.levels) if self.levels and not self.windows_dicom else self.levels


class TextRecipe(BaseModel):
    column: str


class TensorRecipe(BaseModel):
    """Of one sample."""

    shape: tuple[int, ...]
    dtype: str


class OwnCode(BaseModel):
    """Of a user's own method or backbone. `origin` is for messages: nothing is ever loaded from it."""

    origin: str
    # Release 1.2 called it `full_digest`, beside a weaker `digest`.
    digest: str = Field(validation_alias=AliasChoices("full_digest", "digest"))

    @classmethod
    def of(cls, code: CodeReference) -> Self:
        return cls(origin=code.origin, digest=code.digest)


class Member(BaseModel):
    """One model of a vote, by the fields of `RunInfo` in which it differs from the vote."""

    method: str
    settings: dict[str, Any]
    samples: dict[str, int]
    own_method: OwnCode | None = None


class VoteInfo(BaseModel):
    """Of the winner that a comparison kept. The weights of member i are stored under "i/"."""

    members: list[Member]
    # By method, the settings that tuning chose.
    trials: dict[str, dict[str, Any]]
    # Whether it predicts the median of the mean P, and not that of its members' own answers.
    by_median: bool
    # The test MAE of choosing a winner on each fold's validation data, and its 95% interval.
    mae: float
    interval: tuple[float, float]
    # Whether it has digests, and centres in place of samples. Those of earlier releases have neither.
    is_sealed: bool = False
    # By column, how common each category was. An explanation starts from the average row.
    shares: dict[str, list[float]] = {}

    @property
    def networks(self) -> list[Member]:
        return [member for member in self.members if member.method not in RIVALS]

    @property
    def title(self) -> str:
        return " + ".join(map(method_title, self.trials))

    @property
    def expectation(self) -> str:
        low, high = self.interval
        return f"On similar new samples, expect an MAE of {self.mae:.3f} (95% interval: {low:.3f} to {high:.3f})."


class RunInfo(BaseModel):
    """Fixed when the run starts."""

    format: int = FORMAT
    method: str
    seed: int
    classes: list[str] = Field(min_length=2)
    similarity: Similarity
    # False where class means stand in for proxies.
    has_proxies: bool
    samples: dict[str, int]
    data: DataInfo
    settings: dict[str, Any] = {}
    # The settings that neither its method nor its backbone reads.
    unused: list[str] | None = None
    # The training set's median class, which runs of release 1.2 and before lack, and the test metrics of guessing it.
    median_class: int | None = None
    median_guess: dict[str, float | None] = {}
    # The same on the validation set. Runs of release 1.1 and before lack it.
    median_guess_val: dict[str, float | None] = {}
    columns: list[ColumnCode] | None = None
    # Those of a run on text or images, which are inputs beside them.
    beside: list[ColumnCode] | None = None
    images: ImageRecipe | None = None
    text: TextRecipe | None = None
    tensors: TensorRecipe | None = None
    # Of a backbone's local file or folder.
    weights_digest: str | None = None
    # Of what a hub supplies at each use: a frozen model's weights, and an encoder's vocabulary.
    hub_digest: str | None = None
    versions: dict[str, str] = {}
    own_backbone: OwnCode | None = None
    own_method: OwnCode | None = None
    # For such a method: whether it predicts the class of the most similar proxy.
    nearest_proxy_wins: bool | None = None
    vote: VoteInfo | None = None

    @property
    def own_code(self) -> tuple[OwnCode | None, ...]:
        return self.own_method, self.own_backbone

    @property
    def kind(self) -> str | None:
        """Of the inputs that it takes. None for a run that was recorded from a user's own loop."""
        recipes = {"vectors": self.columns, "images": self.images, "text": self.text, "tensors": self.tensors}
        return next((name for name, recipe in recipes.items() if recipe), None)

    @property
    def codes(self) -> list[ColumnCode]:
        """Of all the columns that it takes."""
        return self.columns or self.beside or []

    @property
    def levels(self) -> tuple[float, float] | None:
        return self.images.scale if self.images else None


class Progress(BaseModel):
    """The commit point: a snapshot exists once its epoch is listed here."""

    status: Literal["running", "finished", "diverged"] = "running"
    epochs: list[float] = []
    # The index of the kept epoch's snapshot, and its measures.
    best: int | None = None
    measures: Measures = {}
    message: str = ""
    device: str = ""
    # The validation MAE after each epoch, from the first. None where format 1 did not measure it.
    validation: list[float | None] = []


class Bookmark(BaseModel):
    """Where the state in a resume file stands. It can be a little further on than the progress file."""

    step: int
    validation: list[float | None]
    best_epoch: float
    # None within the first epoch.
    best_mae: float | None
    best_losses: dict[str, float] = {}


class Rater(BaseModel):
    """A row of `analysis.raters.agreement.rater_table`."""

    rater: str
    ratings: int
    offset: float | None
    mae: float | None
    spread: float | None


class Panel(BaseModel):
    """What all of a data set's ratings say of its raters."""

    samples: int
    ratings: int
    # Krippendorff's ordinal alpha.
    agreement: float | None
    confusion: list[list[float]]
    # Those that have names.
    raters: list[Rater]


@dataclass
class Tracked:
    """The N samples that snapshots follow. `rows` are their places in the data set."""

    rows: np.ndarray
    labels: np.ndarray
    parts: np.ndarray
    texts: SampleTexts
    thumbnails: bytes | None = None
    # Where the data has several ratings of a sample. `labels` are then their medians.
    ratings: Ratings | None = None
    panel: Panel | None = None

    @property
    def truth(self) -> Truth:
        return self.ratings or self.labels


@dataclass
class Snapshot:
    """features (N, D), proxies (K, D), p (N, K), predicted (N,), q (K, K), and for Soft-CPL u (K, K).

    A baseline at D = 2 adds regions (G, G), its predictions on the square region_box: left, bottom, side.
    """

    epoch: float
    arrays: dict[str, np.ndarray]
    measures: Measures


class ComparedData(BaseModel):
    fingerprint: str
    classes: list[str]
    samples: int
    notes: list[str] = []
    has_ratings: bool = False
    # What the swept settings are in the plain condition. One that is tuned there is left out.
    plain: dict[str, Any] = {}


class ComparisonInfo(BaseModel):
    format: int = COMPARISON_FORMAT
    data: dict[str, ComparedData]
    methods: list[str]
    # By name, the settings that each one changes.
    conditions: dict[str, dict[str, Any]]
    control: str
    folds: int
    repeats: int
    trials: int
    inner_folds: int
    seed: int
    # Those that were given, and so were not tuned.
    settings: dict[str, Any] = {}
    # The defaults that it began with, where a later release has others.
    defaults: dict[str, Any] = {}
    # Of every data set whose results the folder has held, so that another of that name never gets them.
    fingerprints: dict[str, str] = {}
    # The same for the code of the user's own methods.
    code: dict[str, str] = {}
    finished: bool = False
    failures: list[str] = []
