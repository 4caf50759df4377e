"""What makes two fits the same one. Resuming a run, reusing a result and grouping runs all ask it here."""

from dataclasses import dataclass
from typing import Any, Self

from cpl_core.runs.migrations import code_change
from cpl_core.runs.schema import OwnCode, RunInfo
from cpl_core.settings import Settings

_DEFAULTS = Settings().model_dump(exclude={"set", "least_steps"})


@dataclass(frozen=True)
class Identity:
    """All that decides a fit's result. Its folder, its device and the settings that it never reads are no part."""

    method: str
    seed: int
    # The data's fingerprint, and which of how many folds tests.
    data: str
    folds: int | None
    fold: int | None
    settings: dict[str, Any]
    # A user's own method, and own backbone.
    code: tuple[OwnCode | None, ...]
    local_weights: str | None
    hub_weights: str | None
    # The digest of the copies that the split keeps together.
    copies: str | None

    @classmethod
    def of(cls, info: RunInfo) -> Self:
        # A setting that is newer than the run had its default then. A user's own loop has none of them.
        settings = info.settings | {
            name: value for name, value in _DEFAULTS.items() if name not in info.settings and info.kind
        }
        unused = {"least_steps", *(info.unused or ())}
        folds = info.data.spec.get("folds")
        return cls(
            info.method,
            info.seed,
            info.data.fingerprint,
            folds,
            info.data.spec.get("fold") if folds else None,
            {name: value for name, value in settings.items() if name not in unused},
            info.own_code,
            info.weights_digest,
            info.hub_digest,
            info.data.copies,
        )

    def changes_since(self, earlier: Self) -> list[str]:
        """In words. Empty where both are the same fit."""
        before, now = (
            {"method": fit.method, "seed": fit.seed, **fit.settings, "folds": fit.folds, "fold": fit.fold}
            for fit in (earlier, self)
        )
        changes = ["the data has changed"] * (earlier.data != self.data)
        if earlier.data == self.data and earlier.copies != self.copies:
            changes.append("other samples are copies of each other, so the split has changed")
        changes += [
            f"{name} was {was}, now {value}"
            for name, value in now.items()
            if (was := before.get(name, _DEFAULTS.get(name))) != value
        ]
        for old, new in zip(earlier.code, self.code, strict=True):
            if old and new and (change := code_change(new.origin, old.digest, new.digest)):
                changes.append(change)
        if earlier.local_weights != self.local_weights or earlier.hub_weights not in (None, self.hub_weights):
            changes.append("the backbone's weights have changed")
        return changes

    def has_same_code(self, other: Self) -> bool:
        """And the same pretrained weights, as far as both know."""
        pairs = zip(self.code, other.code, strict=True)
        return (
            all(ours.digest == theirs.digest for ours, theirs in pairs if ours and theirs)
            and self.local_weights == other.local_weights
            and len({self.hub_weights, other.hub_weights} - {None}) < 2
        )
