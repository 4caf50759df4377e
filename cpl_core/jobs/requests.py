"""What a job can be asked to do, and which lane's worker does it."""

from typing import Literal

from cpl_core.analysis.confidence.ranges import RangeOptions
from cpl_core.experiments.comparison.request import ComparisonRequest
from cpl_core.projections.umap_cache import UmapSettings
from cpl_core.settings import DataSpec, Strict, TrainingRequest


class SweepRequest(TrainingRequest):
    sweep: dict[str, tuple[str, ...]]


def sweep_of(request: TrainingRequest) -> dict[str, tuple[str, ...]]:
    return request.sweep if isinstance(request, SweepRequest) else {}


class UmapRequest(Strict):
    runs: tuple[str, ...]
    settings: UmapSettings


class RunRequest(Strict):
    """Work with a stored run."""

    run: str
    # The files that hold its own code.
    plugins: tuple[str, ...] = ()
    # Where its data is now.
    moved: str | None = None


class PredictionRequest(RunRequest):
    data: DataSpec
    ranged: RangeOptions | None = None


class ImportanceRequest(RunRequest):
    kind: Literal["importance"] = "importance"


class AuditRequest(RunRequest):
    kind: Literal["audit"] = "audit"


class ExplanationRequest(RunRequest):
    kind: Literal["explanation"] = "explanation"
    # A tracked sample's row in the data. A negative one is among the samples of `answer`, another job's folder.
    row: int
    answer: str | None = None
    # Where those are new samples.
    data: DataSpec | None = None


Writing = TrainingRequest | ComparisonRequest
Request = (
    Writing
    | SweepRequest
    | UmapRequest
    | PredictionRequest
    | ImportanceRequest
    | AuditRequest
    | ExplanationRequest
)
Lane = Literal["train", "quick", "umap", "compare", "audit"]
# Short work has a lane of its own, so that it never waits behind a long training.
LANES: dict[type, Lane] = {
    TrainingRequest: "train",
    SweepRequest: "train",
    ComparisonRequest: "compare",
    UmapRequest: "umap",
    AuditRequest: "audit",
    PredictionRequest: "quick",
    ImportanceRequest: "quick",
    ExplanationRequest: "quick",
}
