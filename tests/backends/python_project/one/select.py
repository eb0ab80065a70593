import select


def shift(x):
    return x + hasattr(select, "poll")
