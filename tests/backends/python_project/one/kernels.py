from utils import STEP


def shift(x):
    return x + STEP


def shift_lazily(x):
    import utils

    return x + utils.STEP
