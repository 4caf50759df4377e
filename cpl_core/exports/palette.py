"""Where release 1.0 had `cpl_core.viewer.palette`."""

from cpl_core.viewer.palette import CLASS_STOPS, RUN_COLOURS, THEMES, class_colours, class_marks

__all__ = ["CLASS_STOPS", "RUN_COLOURS", "THEMES", "class_colours", "class_marks"]
