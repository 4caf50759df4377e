"""One sample and its proxies, to drag."""

from player import show_sandbox

show_sandbox()
