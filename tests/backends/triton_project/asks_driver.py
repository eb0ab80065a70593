import triton

DEVICE = triton.runtime.driver.active.get_active_torch_device()


def copy(x):
    return x.to(DEVICE, copy=True)
