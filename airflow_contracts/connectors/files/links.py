"""Lists local files through linked folders, which fsspec leaves out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase


def local_files(path: str, pattern: Sequence[str], above: frozenset[str] = frozenset()) -> Iterator[str]:
    """The files in or below whatever matches a glob's remaining names. ``above`` has the folders on the way."""
    if not os.path.isdir(path or "/"):
        # A broken link is listed too, so that it is an error and no omission.
        if all(name == "**" for name in pattern):
            yield path
        return
    name, *rest = pattern or ["**"]
    real = os.path.realpath(path or "/")
    if name == "**" and real in above:
        return  # a link leads back up
    if name == "**" and rest:
        yield from local_files(path, rest, above)
    children = [name] if name in (".", "..") else os.listdir(path or "/")
    for child in children:
        if fnmatchcase(child, name):
            yield from local_files(f"{path}/{child}", ["**", *rest] if name == "**" else rest, above | {real})


def once_each(paths: Iterable[str]) -> list[str]:
    """A file that links such as ``latest`` also lead to is listed once, by its own path where that is among them."""
    by_real_path: dict[str, str] = {}
    for path in sorted(set(paths), key=lambda path: (_links_in(path), path)):
        by_real_path.setdefault(os.path.realpath(path), path)
    return list(by_real_path.values())


def _links_in(path: str) -> int:
    parent = os.path.dirname(path)
    return os.path.islink(path) + (_links_in(parent) if parent != path else 0)
