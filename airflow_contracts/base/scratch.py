"""Temporary files, with errors that name the folder and the fix."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from airflow_contracts.base.errors import GateError


@contextmanager
def scratch_faults(contents: str) -> Iterator[None]:
    try:
        yield
    except GateError:
        raise
    except OSError as error:
        raise GateError(
            f"Could not keep {contents} in {tempfile.tempdir or 'a temporary folder'}: {error.strerror or error}. "
            "Free some space there, or set TMPDIR to a roomier folder."
        ) from None


@contextmanager
def scratch_file(contents: str) -> Iterator[IO[bytes]]:
    """An unnamed file, which vanishes with the process. Write to it within ``scratch_faults``."""
    with scratch_faults(contents):
        file = tempfile.TemporaryFile()  # noqa: SIM115 - closed below
    try:
        yield file
    finally:
        # Closing writes the buffer out, which would fail again on a full disk and hide the first error.
        with suppress(OSError):
            file.close()
