"""Where release 1.0 had `cpl_core.viewer.scene`."""

from cpl_core.viewer.scene import pack_scene

__all__ = ["pack_scene"]
