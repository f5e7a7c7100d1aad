"""Converts between the Java time formats that ODCS uses and strftime formats."""

import re

_JAVA = {
    "yyyy": "%Y",
    "yy": "%y",
    "MM": "%m",
    "M": "%-m",
    "MMM": "%b",
    "MMMM": "%B",
    "dd": "%d",
    "d": "%-d",
    "HH": "%H",
    "H": "%-H",
    "hh": "%I",
    "h": "%-I",
    "a": "%p",
    "mm": "%M",
    "m": "%-M",
    "ss": "%S",
    "s": "%-S",
    "EEE": "%a",
    "EEEE": "%A",
    "XXX": "%z",
    "SSSSSS": "%f",
}
_JAVA_SYNONYMS = {"uuuu": "%Y", "uu": "%y", "y": "%Y", "E": "%a", "EE": "%a"}
_JAVA_OF_ANY_WIDTH = {"S": "%f", "X": "%z", "x": "%z", "Z": "%z"}
_JAVA_PIECE = re.compile(r"(?s)'(?:[^']|'')*'|([A-Za-z])\1*|.")


def strftime_format(java: str) -> str | None:
    """None where it has a part that we cannot read, such as a week or an optional section."""
    pieces = [_strftime_piece(piece[0]) for piece in _JAVA_PIECE.finditer(java)]
    return None if None in pieces else "".join(filter(None, pieces))


def _strftime_piece(piece: str) -> str | None:
    if piece.startswith("'") and len(piece) > 1:
        return piece[1:-1].replace("''", "'").replace("%", "%%") or "'"
    if piece == "T":  # Java wants it in quotes, which files often leave out
        return piece
    if piece.isascii() and piece.isalpha():
        return _JAVA.get(piece) or _JAVA_SYNONYMS.get(piece) or _JAVA_OF_ANY_WIDTH.get(piece[0])
    return None if piece in "[]'" else piece.replace("%", "%%")


def java_format(strftime: str) -> str:
    letters = {code: java for java, code in _JAVA.items()} | {"%%": "%", "%-%": "%"}

    def piece(found: re.Match[str]) -> str:
        text = found[0]
        if text.startswith("%"):
            return letters.get(text) or letters[text.replace("-", "")]
        text = text.replace("'", "''")
        return f"'{text}'" if re.search(r"[A-Za-z\[\]{}#]", text) else text

    return re.sub(r"%-?.|[^%]+", piece, strftime)
