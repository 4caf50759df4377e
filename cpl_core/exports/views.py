"""Where release 1.0 had `cpl_core.viewer.views`."""

from cpl_core.viewer.views import (
    LOG_STEPS,
    MAX_SNAPSHOTS,
    RunView,
    in_log_steps,
    panel_notes,
    run_view,
    sample_arrays,
    shown_indices,
)

__all__ = [
    "LOG_STEPS",
    "MAX_SNAPSHOTS",
    "RunView",
    "in_log_steps",
    "panel_notes",
    "run_view",
    "sample_arrays",
    "shown_indices",
]
