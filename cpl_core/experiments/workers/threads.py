"""How many threads a worker's libraries take. A limit that the user has set always holds."""

import os
import re

_OMP, _MKL, _OPENBLAS = _LIMITS = "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"


def users_limits() -> dict[str, int]:
    """By variable. OpenMP's may list a number for each level of nesting, of which the first counts."""
    found = {name: re.match(r"\s*([1-9][0-9]*)", os.environ.get(name, "")) for name in _LIMITS}
    return {name: int(number[1]) for name, number in found.items() if number}


def thread_limits() -> dict[str, str]:
    """A worker's environment. MKL and OpenBLAS follow OpenMP's limit unless they have their own; it is else 1."""
    limits = users_limits()
    return {name: os.environ[name] if name in limits else str(limits.get(_OMP, 1)) for name in _LIMITS}


def torch_threads() -> int | None:
    """The user's limit, if any. `torch.set_num_threads` overrides both OpenMP's and MKL's, so it is the lower."""
    return min((limit for name, limit in users_limits().items() if name != _OPENBLAS), default=None)
