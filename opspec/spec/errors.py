"""Mistakes in a spec, each with its place."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

MAX_PROBLEMS = 100  # nobody reads more, and finding them takes time

T = TypeVar("T")
R = TypeVar("R")


class Place(NamedTuple):
    file: str  # as the user would type it
    line: int = 0  # from 1; 0 for the file as a whole
    column: int = 0

    @property
    def folder(self) -> Path:
        return Path(self.file).absolute().parent

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file


class Problem(NamedTuple):
    place: Place
    message: str

    def __str__(self) -> str:
        return printable(f"{self.place}: {self.message}")


class SpecError(Exception):
    """One or more mistakes in specs, or in what was asked of them. Its text has a line for each."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(sorted(set(problems)))[:MAX_PROBLEMS]
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def mistake(place: Place, message: str) -> SpecError:
    return SpecError([Problem(place, message)])


class Problems(list[Problem]):
    """Gathers mistakes, so that all are reported at once."""

    @property
    def full(self) -> bool:
        return len(self) >= 10 * MAX_PROBLEMS  # some are repeats, from suites that share a key

    def add(self, place: Place, message: str) -> None:
        self.append(Problem(place, message))

    @contextmanager
    def caught(self) -> Iterator[None]:
        try:
            yield
        except SpecError as error:
            self.extend(error.problems)

    def check(self) -> None:
        if self:
            raise SpecError(self)


def each(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Like `map`, but goes on after a mistake and raises them all at the end."""
    results = []
    problems: list[Problem] = []
    for item in items:
        try:
            results.append(function(item))
        except SpecError as error:
            problems.extend(error.problems)
            if len(problems) >= MAX_PROBLEMS:
                break
    if problems:
        raise SpecError(problems)
    return results


def printable(text: str) -> str:
    """Line breaks and a terminal's escape codes, written out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def quoted(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:77] + "...")


def nearest(word: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    spellings = {name.lower(): name for name in sorted(known)}
    matches = get_close_matches(word[:200].lower(), spellings, n=1)
    return spellings[matches[0]] if matches else None


def unknown(what: str, word: str, known: Iterable[str], otherwise: str = "") -> str:
    """The message for a wrong name. It ends with the nearest right one, or `otherwise`, or a short list of all."""
    names = list(known)
    if match := nearest(word, names):
        otherwise = f"did you mean {match!r}?"
    elif not otherwise and 0 < len(names) <= 24:
        otherwise = f"choose from {', '.join(names)}"
    return f"unknown {what} {quoted(word)}" + (f"; {otherwise}" if otherwise else "")
