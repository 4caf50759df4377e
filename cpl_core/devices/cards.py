"""Whether the installed PyTorch can run on this machine's NVIDIA cards, and what to install where it cannot."""

import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class _Build:
    cuda: str
    least_driver: int
    # Compute capabilities, as in sm_75.
    capabilities: range


# PyTorch's published builds, the newest first.
_BUILDS = (_Build("13.0", 580, range(75, 130)), _Build("12.6", 525, range(50, 100)))
_LEAST_DRIVER = {build.cuda.partition(".")[0]: build.least_driver for build in _BUILDS}


@dataclass(frozen=True)
class _Card:
    name: str
    # The driver's major version, and the compute capability. Either may be unknown.
    driver: int | None
    capability: int | None


def _listed_cards() -> list[_Card]:
    """As the driver lists them, whatever PyTorch sees. Old drivers do not know `compute_cap`."""
    for fields in ("name,driver_version,compute_cap", "name,driver_version"):
        with suppress(OSError, subprocess.SubprocessError):
            command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
            listing = subprocess.run(command, capture_output=True, text=True, check=True, timeout=10).stdout
            return [
                _Card(name, int(driver), int(major + minor) if major else None)
                for name, driver, major, minor in re.findall(
                    r"(.+?), (\d+)[\d.]*(?:, (\d+)\.(\d))?.*", listing
                )
            ]
    return []


def _advice(card: _Card) -> str:
    builds = [build for build in _BUILDS if card.capability is None or card.capability in build.capabilities]
    where = "pytorch.org/get-started/locally has the command."
    if not builds:
        if card.capability and card.capability < _BUILDS[-1].capabilities.start:
            return "No current build of PyTorch supports so old a card."
        return f"Install the newest PyTorch: {where}"
    for build in builds:
        if card.driver is None or card.driver >= build.least_driver:
            return f"Install PyTorch's build for CUDA {build.cuda}: {where}"
    return (
        f"Update the NVIDIA driver to {builds[-1].least_driver} or later, and use PyTorch's build for CUDA "
        f"{builds[-1].cuda}: {where}"
    )


def _runs_on(architecture: str, capability: int) -> bool:
    """Machine code (sm_80) runs on later cards of its major version, and PTX (compute_80) on all later ones."""
    if not (named := re.fullmatch(r"(sm|compute)_(\d+)([af]?)", architecture)):
        return False
    kind, built, variant = named[1], int(named[2]), named[3]
    if variant == "a":
        return built == capability
    return built <= capability and (built // 10 == capability // 10 or (kind == "compute" and not variant))


def _capability(index: int) -> int:
    major, minor = torch.cuda.get_device_capability(index)
    return 10 * major + minor


def usable_cards() -> list[int]:
    """The numbers of the cards that PyTorch sees and has kernels for."""
    if not torch.cuda.is_available():
        return []
    # AMD's architectures follow other rules, and a build that lists none cannot be judged.
    built = [] if torch.version.hip else torch.cuda.get_arch_list()
    return [
        index
        for index in range(torch.cuda.device_count())
        if not built or any(_runs_on(architecture, _capability(index)) for architecture in built)
    ]


def missing_kernels(index: int) -> str:
    """Why a card that PyTorch sees is not among the usable ones."""
    driver = next((card.driver for card in _listed_cards()), None)
    card = _Card(torch.cuda.get_device_name(index), driver, _capability(index))
    return (
        f"PyTorch {torch.__version__} has no kernels for cuda:{index}, the {card.name} (sm_{card.capability}). "
        f"{_advice(card)}"
    )


def _unseen(card: _Card) -> str:
    opening = f"PyTorch {torch.__version__} cannot use the {card.name}"
    if not torch.version.cuda:
        return f"{opening}, since it was built without CUDA. {_advice(card)}"
    least = _LEAST_DRIVER.get(torch.version.cuda.partition(".")[0], 0)
    if card.driver and card.driver < least:
        return f"{opening}, since its driver is version {card.driver} and this build needs {least}. {_advice(card)}"
    return (
        f"{opening}, since CUDA does not start. Check CUDA_VISIBLE_DEVICES, or restart after a driver update."
    )


def unused_cards() -> list[str]:
    """For each card that is there and that PyTorch cannot run on: why, and what to install."""
    if torch.cuda.is_available():
        usable = usable_cards()
        return [missing_kernels(index) for index in range(torch.cuda.device_count()) if index not in usable]
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return []
    return list(dict.fromkeys(map(_unseen, _listed_cards())))
