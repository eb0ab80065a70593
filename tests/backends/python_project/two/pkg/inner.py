from . import STEP


def shift(x):
    return x + STEP
