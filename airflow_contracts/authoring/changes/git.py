"""Contracts as they were at a git ref."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from airflow_contracts.base.errors import UsageError
from airflow_contracts.interop.contract_files import SUFFIXES

_LINK_MODE = b"120000"


@contextmanager
def checked_out(path: Path, ref: str) -> Iterator[Path]:
    """Yields the path's copy, which may not exist. All YAML and JSON is checked out, since files refer to others."""
    path = path.resolve()
    folder_in_repository = next(p for p in (path, *path.parents) if p.is_dir())
    top = Path(os.fsdecode(_git(folder_in_repository, "rev-parse", "--show-toplevel")).rstrip("\n"))
    try:
        tree = _git(top, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{tree}}").decode().strip()
    except UsageError:
        raise UsageError(
            f'git knows no "{ref}" here. Check its spelling, or fetch it: CI often clones one commit.'
        ) from None
    with TemporaryDirectory() as folder:
        # A separate index leaves the user's staged changes alone.
        index = f"{folder}/index"
        copy = Path(folder, "tree")
        _git(top, "-c", "core.sparseCheckout=false", "read-tree", tree, index=index)
        names = _git(top, "ls-files", "-z", "--", *(f":(icase)*{suffix}" for suffix in SUFFIXES), index=index)
        # The way to a shared file may lead through a link to its folder.
        entries = _git(top, "ls-files", "-z", "--stage", index=index).split(b"\0")
        links = {entry.partition(b"\t")[2] for entry in entries if entry.startswith(_LINK_MODE)}
        wanted = b"".join(name + b"\0" for name in sorted({*names.split(b"\0"), *links}) if name)
        _git(top, "checkout-index", "-z", "--stdin", f"--prefix={copy}/", index=index, given=wanted)
        (copy / ".git").mkdir(parents=True)  # it marks the top, for searches that go up
        yield copy / path.relative_to(top)


def _git(folder: Path, *arguments: str, index: str | None = None, given: bytes = b"") -> bytes:
    command = ["git", *arguments]
    environment = os.environ | ({"GIT_INDEX_FILE": index} if index else {})
    try:
        done = subprocess.run(command, cwd=folder, env=environment, input=given, capture_output=True, check=False)  # noqa: S603
    except OSError:
        raise UsageError("--ref needs git. Install it, or compare two files or folders.") from None
    if done.returncode:
        raise UsageError(f"git could not read {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
