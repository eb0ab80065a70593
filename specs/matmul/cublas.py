import torch


def mm_tfloat32(a, b):
    # The setting is put back, or the golden would run in tfloat32 too.
    before = torch.backends.cuda.matmul.fp32_precision
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    try:
        return torch.mm(a, b)
    finally:
        torch.backends.cuda.matmul.fp32_precision = before
