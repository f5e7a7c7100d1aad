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
_OTHER_BACKSLASH = re.compile(rb"\\(?<!\\\\)(?:\\\\)*[^\\tnrbfv0N]")
_WINDOWS_PATH = re.compile(rb"(?<![A-Za-z0-9])[A-Z]:\\[tnrbfv0]")
_DUMP_NULL = r"(?m)(?:^|[,;])\\N(?:[,;\r]|$)"
# What neither a path nor a domain's user has: \r\n, or \n at the end of a cell, after a sentence or between words.
_LINE_BREAK = r'(?m)\\r\\n|\\n(?:\\n|[ ,;"\r]|$)|\w[.!?,:]\\n|\\n[A-Z][a-z]* |\w [a-z0-9]+\\n\w+(?:[ ,;"\r]|\.?$)'
_JSON_OR_CODE = r'(?:[^,;"\n]""|[{(\[])[^\n]*'
_MANY_WORDS = 5
_TRUSTED_QUOTES = 40
_LINES_BEYOND_CHANCE = 5
_SIGNS_BEYOND_CHANCE = 2


class DoubtError(UnreadableError):
    def __init__(self, message: str, setting: str, *, reads_either_way: bool = False) -> None:
        super().__init__(message)
        self.setting = setting
        """The key under ``csv`` that settles it."""
        self.reads_either_way = reads_either_way


def swallowing(
    records: pl.Series, grammar: Grammar, header: Sequence[str], proper_quotes: int | None = None
) -> pl.Series:
    """The positions of the records that span lines, most of which would be records by themselves.

    Among many properly quoted cells, some of several lines look like records by chance, so more lines must,
    unless their cells are alike too.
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
    has_doubled_quotes = line.str.contains(rf'[^"{separator}]""|""[^"{separator}]')
    is_text = has_doubled_quotes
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
    exact = lines.filter(((cells == width) & ~has_doubled_quotes).all().over("record"))
    split = exact.with_columns(cell=(line + grammar.delimiter).str.extract_all(cell))
    return pl.concat([found.filter("swallows")["record"], _with_alike_lines(split, grammar, width)]).unique().sort()


def _with_alike_lines(lines: pl.DataFrame, grammar: Grammar, width: int) -> pl.Series:
    """Of records whose every line has the header's number of cells, those in which that is more than chance.

    In each column, one line's cell is outside the quotes. Text within them has no reason to look like it.
    """
    separator = grammar.separator
    cell = pl.col("cell")
    # Prose has a space after a comma, unless that is within a number, and no tab between words.
    as_in_prose = rf"{separator}(?: |$)|^{separator}|^[0-9]{{1,3}},[0-9]{{3}}\b"
    is_indented = pl.col("line").str.contains(rf"^\s*{separator}")
    delimiters = lines.group_by("record").agg(
        bare=(pl.len().cast(pl.Int64) - 1) * (width - 1) - pl.col("line").str.count_matches(as_in_prose).sum(),
        is_text=(pl.len() < 2) | (is_indented & ~is_indented.first()).any(),
    )
    cells = (
        lines.select("record", "cell", column=pl.int_ranges(width))
        .explode("cell", "column")
        .with_columns(cell.str.strip_suffix(grammar.delimiter))
        .filter((cell.str.count_matches('"') % 2 == 0).all().over("record", "column"), cell != "")
        .with_columns(cell.str.strip_chars('"'))
        .with_columns(
            shape=cell.str.replace_all("[0-9]", "9").str.replace_all(r"\p{Ll}", "a").str.replace_all(r"\p{Lu}", "A"),
            number=cell.cast(pl.Int32, strict=False).cast(pl.Int64),
        )
    )
    shape = pl.col("shape")
    has_digits = shape.str.contains("9", literal=True)
    is_same = (pl.len() > 1) & (shape.n_unique() == 1)
    is_similar = (pl.len() > 1) & has_digits.all() & (shape.str.replace_all("9+", "9").n_unique() == 1)
    counts_up = (pl.col("number").diff().slice(1) == 1).fill_null(False).all()
    # A small number may well be a house's.
    is_telling = is_similar & (counts_up | ~shape.str.contains("^9{1,3}$").any() & is_same)
    columns = cells.group_by("record", "column").agg(
        signs=(is_same | is_similar).cast(pl.Int64) + is_telling.cast(pl.Int64),
        differs=shape.str.contains(r"^[9\W]*9[9\W]*$").any() & ~has_digits.all(),
    )
    found = delimiters.join(columns.group_by("record").agg(pl.sum("signs"), pl.any("differs")), on="record")
    signs = pl.col("bare").clip(0) * (2 if grammar.delimiter == "\t" else 1) + pl.col("signs")
    return found.filter(signs >= _SIGNS_BEYOND_CHANCE, ~pl.col("is_text"), ~pl.col("differs"))["record"]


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
    r"""Databases dump text with \t and \n in its cells. Between commas, that needs more evidence."""
    if not _has_only_dump_escapes(block):
        return
    if grammar.delimiter in DUMP_DELIMITERS or _shows_escapes(block.decode(errors="replace")):
        message = rf"its cells hold \t, \n or \\, as a database's dump does. {ESCAPE_FIX}"
        raise DoubtError(message, "escape", reads_either_way=True)


def check_is_decoded(lines: pl.Series, grammar: Grammar) -> None:
    r"""Between commas, \n outside quotes is text even with escapes, unless the file has no quoting."""
    if grammar.decodes_unquoted:
        return
    escaped = lines.filter(lines.str.contains("\\", literal=True))
    unquoted = escaped.str.replace_all(r'(?s)"(?:[^"\\]|\\.)*"|\\[\\",;]', "").str.join("\n").item()
    if _has_only_dump_escapes(unquoted.encode()) and _shows_escapes(unquoted):
        raise DoubtError(
            r"a cell that is not quoted holds \n, as in a database's dump. "
            """Set csv.quote: none if that is a line break, or csv.quote: '"' if it is text""",
            "quote",
            reads_either_way=True,
        )


def _has_only_dump_escapes(text: bytes) -> bool:
    return bool(not _OTHER_BACKSLASH.search(text) and _DUMP_ESCAPE.search(text) and not _WINDOWS_PATH.search(text))


def _shows_escapes(text: str) -> bool:
    r"""One \n may be of a path such as docs\new. Paths would not have an n after every backslash."""
    prose = pl.Series([text]).str.replace_all(_JSON_OR_CODE, "").str.replace_all("\\\\", "\0", literal=True).str
    is_of_a_dump = prose.contains(rf"{_DUMP_NULL}|\w\x00\w") & prose.contains(r"\\[ntr]")
    if (is_of_a_dump | prose.contains(_LINE_BREAK) | prose.contains(r"\b[A-Z]:\x00\w")).item():
        return True
    return prose.extract_all(r"\\n\w+").explode().n_unique() >= _MANY_WORDS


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
