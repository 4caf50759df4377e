"""What a comparison is asked to do."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from cpl_core.backbones import placed_settings, quick_readout
from cpl_core.common.errors import unknown
from cpl_core.common.limits import MAX_FOLDS
from cpl_core.experiments.comparison.rivals.estimators import Estimator
from cpl_core.methods.catalog import CONTROLS, PROXY_METHODS, RIVALS
from cpl_core.methods.own import method_names
from cpl_core.methods.spec import own_options
from cpl_core.own_code.loading import placed_reference
from cpl_core.own_code.reference import Name, Reference
from cpl_core.runs.comparison import PLAIN
from cpl_core.settings import DEFAULT_FOLDS, STACK_HELP, DataSpec, Device, Settings, Strict, named_values

DEFAULT_METHODS = (*PROXY_METHODS, "classification", "regression")
OWN_DEFAULTS: dict[str, Any] = {
    # A third of the cost of `cpl train`'s network, and about as good on validation data.
    "width": 64,
    "dim": 16,
    # Five inner folds then validate on every sample once.
    "val_share": 0.2,
    "tracked": 400,
    "snapshots": 24,
}
# The one field of the data that can be swept: into how many grades a continuous target is cut.
BINS = "bins"
PROTOCOL = ("folds", "repeats", "trials", "inner_folds", "seed")


class ComparisonRequest(Strict):
    """All that one `cpl compare` says."""

    data: tuple[DataSpec, ...] = Field(min_length=1)
    out: str
    methods: tuple[Name, ...] = ()
    control: Name | None = None
    folds: int = Field(
        DEFAULT_FOLDS,
        ge=2,
        le=MAX_FOLDS,
        description="Deal the samples into this many folds, each of which is the test set in turn.",
    )
    repeats: int = Field(2, ge=1, le=100, description="Deal the folds afresh this many times.")
    trials: int = Field(8, ge=1, le=1000, description="Each method tries this many settings in each fold.")
    inner_folds: int = Field(
        5,
        ge=1,
        le=20,
        description="The best trial trains on this many validation splits, and those models vote.",
    )
    seed: int = Field(
        0, ge=0, lt=2**30, description="The first repeat has this seed, and the next ones count on from it."
    )
    # Fields of Settings, and options of the user's own methods. One that is given is not tuned.
    settings: dict[str, Any] = Field(default_factory=dict)
    # Each value is one more condition, in which only that setting changes.
    sweep: dict[str, Annotated[tuple[Any, ...], Field(min_length=1)]] = Field(default_factory=dict)
    record: bool = Field(True, description="Keep each network's chosen run on the first fold, to play.")
    device: Device = "auto"
    stack: int | None = Field(None, ge=1, description=STACK_HELP)

    @model_validator(mode="after")
    def _checked(self) -> Self:
        # Only this loads a user's code, which the app leaves to its worker.
        if others := {*self.sweep.keys() - {BINS}, *self.settings} - Settings.model_fields.keys():
            own = own_options(self.networks())
            for name in others - own.keys():
                kind = "setting to sweep" if name in self.sweep else "setting"
                raise unknown(kind, name, [*own, *Settings.model_fields])
        if "test_share" in self.settings | self.sweep or any(spec.folds or spec.fold for spec in self.data):
            raise ValueError(
                "A comparison tests on each of its --folds, so --test-share and --fold do not apply."
            )
        for condition in self.conditions():
            self.settings_in(condition)
        return self

    def estimators(self) -> dict[str, Estimator]:
        return {method.name: method for method in self.methods if isinstance(method, Estimator)}

    def _is_network(self, method: str | Reference) -> bool:
        return str(method) not in RIVALS and str(method) not in self.estimators()

    def networks(self) -> list[str | Reference]:
        asked = [
            name
            for name in (*(self.methods or DEFAULT_METHODS), self.control)
            if name and self._is_network(name)
        ]
        return method_names(asked) if asked else []

    def on_vectors(self) -> list[str]:
        """The methods that are no networks. The rivals come unnamed only where no method is named, or all."""
        named = [str(name) for name in (*self.methods, self.control)]
        takes_all = not self.methods or "all" in named
        return [*(name for name in RIVALS if takes_all or name in named), *self.estimators()]

    def chosen_control(self) -> str:
        networks = [str(method) for method in self.networks()]
        if self.control:
            return str(method_names([self.control])[0] if self._is_network(self.control) else self.control)
        first = networks[0] if networks else str(self.methods[0])
        return next((name for name in CONTROLS.values() if name in networks), first)

    def placed_in(self, folder: Path) -> Self:
        """With whole paths to the user's files, since a cluster's workers start in another folder."""
        return self.model_copy(
            update={
                "methods": tuple(placed_reference(name, folder) for name in self.methods),
                "control": self.control and placed_reference(self.control, folder),
                "settings": placed_settings(self.settings, folder),
            }
        )

    def given(self) -> dict[str, Any]:
        """`settings`, in their own types."""
        return _typed(
            {name: value for name, value in self.settings.items() if name != "set"}
            | named_values(self.settings.get("set", ()))
        )

    def conditions(self) -> dict[str, dict[str, Any]]:
        """By name, the setting that each changes."""
        typed = [
            (name, _typed({name: value})[name]) for name, values in self.sweep.items() for value in values
        ]
        return {PLAIN: {}} | {f"{name}={value}": {name: value} for name, value in typed}

    def settings_in(self, condition: str) -> dict[str, Any]:
        chosen = OWN_DEFAULTS | self.given() | self.conditions()[condition]
        chosen.pop(BINS, None)
        chosen |= quick_readout(Settings.with_own(chosen))
        return chosen


def in_condition(subject: str, condition: str) -> str:
    return subject if condition == PLAIN else f"{subject} with {condition}"


def _typed(fields: dict[str, Any]) -> dict[str, Any]:
    """A method's own options stay as they are: each method has its own types for them."""
    if BINS in fields:
        return fields | {BINS: DataSpec(source="", bins=fields[BINS]).bins}
    return fields | Settings.with_own(fields).model_dump(include=set(fields))
