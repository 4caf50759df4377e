"""Electroluminescence images of solar cells. Their licence keeps them in an extra."""

from pathlib import Path

import pandas as pd

from cpl_core.common.errors import UserError
from cpl_core.data.images.files import ImageFiles
from cpl_core.data.samples import Samples
from cpl_core.settings import DataSpec

CLASSES = ("0%", "33%", "67%", "100%")


def read(spec: DataSpec) -> Samples:
    try:
        import elpv_dataset
    except ImportError:
        raise UserError("The solar cells need the solar extra: pip install elpv-dataset") from None
    folder = Path(elpv_dataset.__file__).parent / "data"
    table = pd.read_csv(folder / "labels.csv", sep=r"\s+", names=["path", "chance", "kind"])
    notes: list[str] = []
    images, readable = ImageFiles.scan([folder / path for path in table["path"]], notes)
    return Samples(
        name="solar",
        inputs=images,
        ids=table["path"][readable],
        grades=table["chance"][readable].map("{:.0%}".format),
        classes=CLASSES,
        credit="Solar cells by chance of a defect: Buerhop-Lutz et al. 2018, Deitsch et al. 2019 (CC BY-NC-SA 4.0).",
        notes=notes,
    )
