"""A run's writer that also stores the linear view."""

from cpl_core.projections.linear import store_plane
from cpl_core.runs.schema import Snapshot
from cpl_core.runs.writer import RunWriter


class ProjectingWriter(RunWriter):
    def _derive(self, index: int, snapshot: Snapshot, cosine: bool) -> None:
        store_plane(self.path, index, snapshot.arrays, cosine)
