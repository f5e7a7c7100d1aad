"""Follows docs/tutorial.md, block by block, in one shell.

A `sh` block is run. A `console` block is a command and what it prints, where ... stands for any text on that line.
A `yaml` or `python` block is saved to the path in its first line. A block with no language is left out.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.kit import PROJECT

BLOCKS = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", (PROJECT / "docs/tutorial.md").read_text())


def as_script(printed):
    """Each block's output goes to a file in the folder ``printed``, under the block's number."""
    lines = ["set -eo pipefail"]
    for number, (language, text) in enumerate(BLOCKS):
        first_line = text.partition("\n")[0]
        if language in ("yaml", "python"):
            lines.append(f"cat > {first_line.removeprefix('# ')} <<'END'\n{text}END")
        elif language:
            commands = {"sh": text, "console": first_line.removeprefix("$ ")}[language]
            lines.append(f"{{ {commands}\n}} > '{printed}/{number}'")
    return "\n".join(lines)


def assert_prints(block, printed):
    command, *shown = block.splitlines()
    pattern = "\n".join(re.escape(line).replace(re.escape("..."), ".*") for line in shown)
    actual = "\n".join(line.rstrip() for line in printed.rstrip().splitlines())
    assert re.fullmatch(pattern, actual), f"{command}\n{actual}"


def assert_holds_the_partial_batch(store):
    (report_file,) = store.glob("orders/batches/*/*/report.json")
    attempt = report_file.parent
    assert json.loads(report_file.read_text())["verdict"] == "partial"
    assert pq.read_table(attempt / "accepted")["order_id"].to_pylist() == ["A-101", "A-102", "A-104", "A-105"]
    (line,) = (attempt / "quarantine.jsonl").read_text().splitlines()
    record = json.loads(line)
    assert record["data"]["order_id"] == "A-103"
    assert [reason["rule"] for reason in record["reasons"]] == ["total.range"]


@pytest.mark.slow
def test_the_tutorial_prints_and_stores_what_it_says(tmp_path):
    folder = tmp_path / "tutorial"
    folder.mkdir()
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-c", as_script(tmp_path)], cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    printed = {int(file.name): file.read_text() for file in tmp_path.iterdir() if file.is_file()}
    everything = "".join(printed.values()) + done.stderr
    assert done.returncode == 0, everything

    for number, (language, text) in enumerate(BLOCKS):
        if language == "console":
            assert_prints(text, printed[number])
    assert_holds_the_partial_batch(folder / "store")
    assert_holds_the_partial_batch(folder / "contracts-store")
    assert "Nobody was told" in everything
    assert "cho@example.com" not in everything
