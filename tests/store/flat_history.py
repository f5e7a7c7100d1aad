"""Gives a contract's folder the history that format 1 would have written."""

import shutil

from tests.kit import write


def flatten_history(folder):
    for file in folder.glob("timeline/*/*"):
        name = file.name.rpartition("~")[0]
        step = name.split("~")[2]
        if step.isdigit() or step == "purged":
            write(folder / "history" / name, "")
    for added in ("timeline", "touched", "undelivered"):
        shutil.rmtree(folder / added, ignore_errors=True)
