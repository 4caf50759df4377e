"""DICOM files as scanners write them: at any depth, with a window, with no ending, or compressed."""

import gdcm
import numpy as np
import pytest
from pydicom import dcmread

from cpl_core.data.images.files import ImageFiles
from cpl_core.data.images.finding import list_images
from cpl_core.runs.schema import ImageRecipe
from tests.support.scans import RAMP, save


def greys(paths, levels=None):
    images = ImageFiles.scan(paths, [])[0]
    images = images.with_levels(levels) if levels else images.fitted()
    return np.array([images.pixels(place, (16, 16))[..., 0] for place in range(len(paths))], float)


def test_each_scan_fills_its_declared_depth_or_its_window(tmp_path):
    paths = [save(tmp_path / f"{bits}.dcm", RAMP * (2**bits - 1), bits) for bits in (10, 12, 16)]
    window = {
        "RescaleSlope": 1,
        "RescaleIntercept": -3024,
        "WindowCenter": [40, 400],
        "WindowWidth": [81, 2000],
    }
    paths.append(save(tmp_path / "ct.dcm", 3024 + 80 * RAMP, 16, **window))
    np.testing.assert_allclose(greys(paths), np.broadcast_to(255 * RAMP, (4, 16, 16)), atol=4)


def test_a_run_of_release_1_1_reads_a_scan_as_it_did(tmp_path):
    recipe = ImageRecipe(stored_size=(16, 16), input_size=(16, 16), mean=(0,), std=(1,), levels=(0, 4095))
    path = save(tmp_path / "a.dcm", 4095 * RAMP, 16, WindowCenter=40, WindowWidth=80)
    np.testing.assert_allclose(greys([path], recipe.scale)[0], 255 * RAMP, atol=1)


@pytest.mark.parametrize("name", ["IM00001", "1.2.840.113619.2.55"])
def test_a_scan_with_no_ending_is_found(name, tmp_path):
    save(tmp_path / "DICOMDIR", RAMP, 12)
    (tmp_path / "README").write_text("Scans")
    assert [save(tmp_path / name, RAMP, 12)] == list_images(tmp_path)


def test_lossless_jpeg_inside_dicom_is_decoded(tmp_path):
    reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
    reader.SetFileName(str(plain := save(tmp_path / "plain.dcm", 4095 * RAMP, 12)))
    assert reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.JPEGLosslessProcess14_1))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer.SetFileName(str(packed := tmp_path / "packed.dcm"))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write() and dcmread(packed).file_meta.TransferSyntaxUID.is_compressed
    np.testing.assert_array_equal(*greys([plain, packed]))
