"""RetinaMNIST, with its official split."""

from cpl_core.data.arrays import read_npz
from cpl_core.data.builtin.downloads import download, root_of
from cpl_core.data.samples import Samples
from cpl_core.settings import DataSpec

URL = "https://zenodo.org/records/10519652/files/retinamnist.npz?download=1"
MD5 = "bd4c0672f1bba3e3a89f0e4e876791e4"


def read(spec: DataSpec) -> Samples:
    path = root_of(spec) / "retinamnist.npz"
    download(URL, MD5, path)
    samples = read_npz(path).samples(path.stem)
    samples.credit = "RetinaMNIST: Yang et al. 2023 (CC BY 4.0)."
    return samples
