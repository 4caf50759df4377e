"""Python's collector, in the processes that are this package's own. A user's program keeps its own settings."""

import gc


def collect_seldom() -> None:
    """At Python's own threshold, the search takes a third of a wide table's reading and a sixth of torch's loading."""
    gc.set_threshold(50_000)
