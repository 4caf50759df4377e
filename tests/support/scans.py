"""DICOM files."""

import numpy as np
from pydicom import Dataset

RAMP = np.tile(np.linspace(0, 1, 16), (16, 1))


def save(path, values, bits, **tags):
    stored = Dataset()
    stored.SOPClassUID = "1.2.840.10008.5.1.4.1.1.7"
    stored.set_pixel_data(np.rint(values).astype(np.uint16), "MONOCHROME2", bits)
    stored.update(tags)
    stored.save_as(path, enforce_file_format=True)
    return path
