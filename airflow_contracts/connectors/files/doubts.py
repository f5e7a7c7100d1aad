"""Finds delimited text that parses, but probably not as its writer meant.

One such record shows that the whole file is in another dialect, so the file is refused until the contract says which.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from airflow_contracts.connectors.files.grammar import DUMP_DELIMITERS, LINE_END, Grammar
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.contract.types.series import null_unless

ESCAPE_FIX = r'Set csv.escape: "\\" if backslashes are escapes, or csv.escape: none if they are text'
_DUMP_ESCAPE = re.compile(rb"\\[\\tnrbfv0]")
_WINDOWS_PATH = re.compile(rb"(?<![A-Za-z0-9])[A-Z]:\\[tnrbfv0]")
_TRUSTED_QUOTES = 40
_LINES_BEYOND_CHANCE = 5


class DoubtError(UnreadableError):
    def __init__(self, message: str, setting: str) -> None:
        super().__init__(message)
        self.setting = setting
        """The key under ``csv`` that settles it."""


def swallowing(
    records: pl.Series, grammar: Grammar, header: Sequence[str], proper_quotes: int | None = None
) -> pl.Series:
    """The positions of the records that span lines, most of which would be records by themselves.

    Among many properly quoted cells, some of several lines look like records by chance, so more lines must.
    """
    width = len(header)
    separator = grammar.separator
    line = pl.col("line")
    spanning = pl.DataFrame({"line": records}).with_row_index("record").filter(line.str.contains_any(["\r", "\n"]))
    if proper_quotes is None:
        proper = (
            records.filter(records.str.contains(f"^{grammar.strict_record(width)}$")) if len(spanning) else records[:0]
        )
        proper_quotes = int(proper.str.count_matches('"', literal=True).sum())
    lines = (
        spanning.with_columns(line.str.replace_all(LINE_END, "\n").str.split("\n"))
        .explode("line")
        .filter(line.str.strip_chars() != "")
    )
    cell = rf'(?: *"(?:[^"]|"")*" *|[^{separator}]*)(?:{separator}|\z)'
    cells = (line + grammar.delimiter).str.count_matches(cell)
    is_first = pl.int_range(pl.len()) == 0
    # The text after a stray quote may hold delimiters.
    fits = (cells == width) | ((cells > width) & is_first)
    # Only a writer that quotes on purpose doubles the quotes within a text.
    is_text = line.str.contains(rf'[^"{separator}]""|""[^"{separator}]')
    if not any(name.startswith(" ") for name in header):
        is_text |= ~is_first & line.str.contains(f"{separator} ")
    # Chance alone gives a line of text one or two delimiters, but hardly more.
    if width <= 3:
        is_text |= line.str.contains(rf"^[^0-9{separator}]+{separator}") & line.first().str.contains(
            rf"^[0-9]+{separator}"
        )
        is_text |= is_first & line.str.contains(rf'"[^"]*\w{separator}$')
    is_record = fits & ~is_text
    least = _LINES_BEYOND_CHANCE if proper_quotes > _TRUSTED_QUOTES else 2
    found = lines.group_by("record").agg(swallows=(is_record.sum() >= least) & (is_record.mean() > 0.5))
    return found.filter("swallows")["record"].sort()


def may_swallow(frame: pl.DataFrame, grammar: Grammar, header: Sequence[str], quotes: int) -> bool:
    """As ``swallowing``, for records that are already split into cells."""
    cell = pl.all()
    spans = cell.str.contains_any(["\r", "\n"])
    has_delimiters = cell.str.count_matches(grammar.delimiter, literal=True) >= frame.width - 1
    suspects = frame.filter(pl.any_horizontal(spans)).filter(pl.any_horizontal(spans & has_delimiters)).fill_null("")
    quoted = '"' + cell.str.replace_all('"', '""', literal=True) + '"'
    written = pl.when(cell.str.contains_any(["\r", "\n", '"', grammar.delimiter])).then(quoted).otherwise(cell)
    records = suspects.select(written.name.keep()).select(pl.concat_str(pl.all(), separator=grammar.delimiter))
    return bool(len(swallowing(records.to_series(), grammar, header, quotes)))


def escaping(records: pl.Series, grammar: Grammar, width: int) -> pl.Series:
    """The positions of the records that are well formed only if their backslashes are escapes."""
    as_text = f"^{grammar.strict_record(width)}$"
    as_escapes = f"^{replace(grammar, escapes=True).strict_record(width)}$"
    # A backslash at the end of a line may escape the line end.
    following = null_unless(records.shift(-1), records.str.ends_with("\\"))
    is_continued = ~following.str.contains(as_text) & (records + "\n" + following).str.contains(as_escapes)
    suspects = null_unless(records, records.str.contains("\\", literal=True))
    return (is_continued | (~suspects.str.contains(as_text) & suspects.str.contains(as_escapes))).arg_true()


def check_is_no_dump(block: bytes, grammar: Grammar) -> None:
    r"""Databases dump text with \t and \n in its cells. Any other use of a backslash rules that out."""
    if grammar.delimiter not in DUMP_DELIMITERS or b"\\" not in block or _WINDOWS_PATH.search(block):
        return
    rest, escapes = _DUMP_ESCAPE.subn(b"", block)
    if escapes and b"\\" not in rest.replace(b"\\N", b""):
        raise DoubtError(rf"its cells hold \t, \n or \\, as a database's dump does. {ESCAPE_FIX}", "escape")


def swallowed_records(record: int) -> DoubtError:
    return DoubtError(
        f"a quoted cell in record {record:,} holds lines that look like records, so its quotes may be stray ones. "
        """Set csv.quote: none if quotes are plain text, or csv.quote: '"' if the cell is meant""",
        "quote",
    )


def escaped_record(record: int) -> DoubtError:
    return DoubtError(
        f"record {record:,} has a backslash before a quote, delimiter or line end. {ESCAPE_FIX}", "escape"
    )


def unclosed_quote(record: int, *, has_escape: bool) -> DoubtError:
    problem = f"a quote in record {record:,} is never closed"
    if has_escape:
        return DoubtError(f"{problem}, and a backslash stands before one. {ESCAPE_FIX}", "escape")
    fix = 'Close it, and write a quote inside a quoted cell as "". If quotes are plain text, set csv.quote: none'
    return DoubtError(f"{problem}. {fix}", "quote")
