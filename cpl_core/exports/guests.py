"""Where release 1.0 had `cpl_core.viewer.guests`."""

from cpl_core.viewer.guests import GUEST_PART, MAX_GUESTS, view_with_guests

__all__ = ["GUEST_PART", "MAX_GUESTS", "view_with_guests"]
