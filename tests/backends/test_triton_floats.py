"""The interpreter's bfloat16 and float8, against torch's."""

import numpy as np
import pytest
import torch

from opspec.backends.triton.interpreter.floats import decode, encode

FORMATS = {
    "bf16": torch.bfloat16,
    "fp8e4nv": torch.float8_e4m3fn,
    "fp8e5": torch.float8_e5m2,
    "fp8e4b8": torch.float8_e4m3fnuz,
    "fp8e5b16": torch.float8_e5m2fnuz,
}
each_format = pytest.mark.parametrize(("name", "dtype"), FORMATS.items())


def codes_of(dtype):
    return np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}")


@each_format
def test_every_code_decodes(name, dtype):
    codes = codes_of(dtype)
    np.testing.assert_array_equal(decode(codes, name), torch.from_numpy(codes).view(dtype).float().numpy())


@each_format
def test_ties_and_their_neighbours_round_to_nearest_even(name, dtype):
    values = decode(codes_of(dtype), name)
    values = np.unique(values[np.isfinite(values)])
    ties = values[:-1] / 2 + values[1:] / 2
    probes = np.concatenate([values, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
    wanted = torch.from_numpy(probes).to(dtype).view(torch.uint8).numpy()
    np.testing.assert_array_equal(encode(probes, name).view(np.uint8), wanted)

    truncated = decode(encode(probes, name, toward_zero=True), name)
    np.testing.assert_array_equal(np.abs(truncated), values[np.searchsorted(values, np.abs(probes), "right") - 1])


@each_format
def test_float8_saturates_and_nan_stays(name, dtype):
    limit = np.inf if name == "bf16" else torch.finfo(dtype).max
    got = decode(encode(np.array([np.inf, -np.inf, np.nan], np.float32), name), name)
    np.testing.assert_array_equal(got, [limit, -limit, np.nan])
