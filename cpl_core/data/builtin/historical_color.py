"""Historical Color: 265 photographs a decade, drawn 210 / 5 / 50 by the seed."""

import pooch

from cpl_core.data.builtin.downloads import download, root_of
from cpl_core.data.images.folders import read_class_folders
from cpl_core.data.samples import Samples
from cpl_core.settings import DataSpec

URL = "http://graphics.cs.cmu.edu/projects/historicalColor/HistoricalColor-ECCV2012-DecadeDatabase.tar"
MD5 = "afb4c47b7da105c4afd1f27e06bea171"
DECADES = "HistoricalColor-ECCV2012/data/imgs/decade_database"


def read(spec: DataSpec) -> Samples:
    root = root_of(spec)
    archive = root / "HistoricalColor-ECCV2012-DecadeDatabase.tar"
    # With the archive at hand, pooch also completes an unpacking that was cut short.
    if archive.exists() or not (root / DECADES).is_dir():
        download(URL, MD5, archive, pooch.Untar(extract_dir="."))
    samples = read_class_folders(root / DECADES, spec)
    samples.name = "historical-color"
    samples.shares = (5 / 265, 50 / 265)
    samples.credit = "Historical Color: Palermo, Hays and Efros 2012."
    return samples
