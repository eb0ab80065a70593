"""A `sitecustomize` with which `opspec` sends itself SIGTERM as it imports $SIGNAL_AT, from the place $SIGNAL_IN."""

import os
import signal
import sys


def plain():
    signal.raise_signal(signal.SIGTERM)


def generated_code():
    exec("plain()")  # as dataclasses do; Python remembers a KeyboardInterrupt that came this way


def finalizer():
    type("Dropped", (), {"__del__": lambda self: plain()})()


def wrapping_library():
    try:
        plain()
    except BaseException as error:
        raise ImportError("the extension failed to load") from error


class Finder:
    def find_spec(self, name, *_):
        if name == os.environ["SIGNAL_AT"]:
            globals()[os.environ["SIGNAL_IN"]]()


if sys.orig_argv[1:3] == ["-m", "opspec"]:
    sys.meta_path.insert(0, Finder())
