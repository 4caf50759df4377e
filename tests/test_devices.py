"""Choosing a device, with stand-ins for the cards."""

import pytest
import torch

from cpl_core.training.devices import exact_float32, image_memory_format

OPERATIONS = [torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn]


def precisions():
    return [operation.fp32_precision for operation in OPERATIONS]


def test_images_are_contiguous_only_on_mps():
    formats = [image_memory_format(torch.device(name)) for name in ("mps", "cuda:1", "cpu")]
    assert formats == [torch.contiguous_format, torch.channels_last, torch.channels_last]


@pytest.mark.parametrize("choice", ["highest", "high", "medium"])
def test_exact_float32_restores_a_choice_made_with_the_older_switches(choice):
    with exact_float32():  # This one tidies up after the test.
        torch.set_float32_matmul_precision(choice)
        torch.backends.cudnn.allow_tf32 = True
        before = precisions()
        with pytest.raises(KeyError), exact_float32():
            assert precisions() == ["ieee"] * 3
            assert not torch.backends.cudnn.allow_tf32 and not torch.backends.cuda.matmul.allow_tf32
            raise KeyError
        assert precisions() == before
        assert torch.get_float32_matmul_precision() == choice and torch.backends.cudnn.allow_tf32


def test_exact_float32_restores_a_choice_made_with_the_newer_switches():
    with exact_float32():
        torch.backends.cuda.matmul.fp32_precision = torch.backends.cudnn.conv.fp32_precision = "tf32"
        with exact_float32():
            assert precisions() == ["ieee"] * 3
        assert precisions() == ["tf32", "tf32", "ieee"]
