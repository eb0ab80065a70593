import mmap

import numpy as np
import pytest
import torch

from opspec.oom import oom_message

OUT_OF_MEMORY = [
    "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
    "CUDA_ERROR_OUT_OF_MEMORY at the launch of k",
    "CUDA error: out of memory\nCUDA kernel errors might be asynchronously reported",
    "Triton Error [CUDA]: out of memory",
    "NPU out of memory. Tried to allocate 2.00 GiB",
    "RESOURCE_EXHAUSTED: Out of memory while trying to allocate 8 bytes.",
    "RESOURCE_EXHAUSTED: Out of memory allocating 8 bytes.",
    "std::bad_alloc",
    "The following operation failed in the TorchScript interpreter.\n...\nRuntimeError: CUDA out of memory.",
    "_ArrayMemoryError: Unable to allocate 8.00 PiB for an array",
]
OTHER = [
    "at 3:4:\n    x = tl.load(p)  # or it runs out of memory\nNameError('p')",
    "BLOCK must be a power of two; lower it if you run out of memory",
    "index 9 is out of memory bounds",
    "error: out of memory access",
    "module 'torch' has no attribute 'OutOfMemoryError'",
    "libgomp.so.1: cannot allocate memory in static TLS block",
    "CUBLAS_STATUS_NOT_SUPPORTED",
]


@pytest.mark.parametrize("text", OUT_OF_MEMORY + OTHER)
def test_the_words_of_libraries(text):
    assert (oom_message(RuntimeError(text)) is not None) == (text in OUT_OF_MEMORY)


@pytest.mark.parametrize(
    "allocate",
    [lambda: torch.empty(2**58), lambda: torch.empty(2**62), lambda: np.empty(2**55), lambda: mmap.mmap(-1, 2**60)],
)
def test_real_allocators(allocate):
    with pytest.raises(Exception) as caught:
        allocate()
    assert oom_message(caught.value)
