"""The diamonds table of ggplot2."""

from pathlib import Path

from cpl_core.data.samples import Samples
from cpl_core.data.tables.samples import read_table_samples
from cpl_core.settings import DataSpec


def read(spec: DataSpec) -> Samples:
    path = Path(__file__).with_name("files") / "diamonds.csv.xz"
    samples = read_table_samples(DataSpec(source=str(path), label="clarity"))
    samples.classes = ("I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF")
    samples.credit = "Real diamonds and their clarity grades, from ggplot2 by way of plotnine (MIT)."
    return samples
