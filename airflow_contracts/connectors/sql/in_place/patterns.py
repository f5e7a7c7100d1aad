"""An RE2 pattern for a database's own engine. Every set is spelled out, so that no locale or flag changes a meaning."""

import re
from typing import Any

from airflow_contracts.connectors.sql.databases.judging import Judging
from airflow_contracts.connectors.sql.expressions import bound
from airflow_contracts.contract.rules.in_database import NotInSqlError
from airflow_contracts.contract.rules.patterns import FORMATS

_ESCAPE = r"\\x\{[0-9a-fA-F]+\}|\\x[0-9a-fA-F]{2}|\\."
_REPEAT = r"[*+?]|\{(?:0|[1-9][0-9]*)(?:,(?:0|[1-9][0-9]*)?)?\}"
_PIECE = re.compile(rf"(?s)\(\?s:\.\*\)|\(\?:|\(\?.|{_ESCAPE}|\[\^?\]?(?:\\.|[^\]\\])*\]|(?:{_REPEAT})\??|.")
_MEMBER = re.compile(rf"(?s){_ESCAPE}|.")
_SETS = {"d": "0-9", "w": "0-9A-Za-z_", "s": r"\t\n\f\r "}
_CONTROLS = {"t": "\t", "n": "\n", "f": "\f", "r": "\r", "v": "\v"}
_REPEATED_GROUP = re.compile(r"\)[*+{]")


def search(judging: Judging, text: Any, pattern: str) -> Any:
    if judging.regex is None:
        raise NotInSqlError
    return judging.function(
        "search", text, bound(pattern if judging.regex == "re2" else _written(pattern, judging.regex))
    )


def _written(pattern: str, engine: str) -> str:
    is_ours = any(pattern == f"^(?:{known})$" for _, known in FORMATS.values())
    if engine == "backtracking" and _REPEATED_GROUP.search(pattern) and not is_ours:
        raise NotInSqlError  # it could take exponential time
    return "".join(_piece(piece, engine) for piece in _PIECE.findall(pattern))


def _piece(piece: str, engine: str) -> str:
    same = {
        "(": "(?:",
        "(?:": "(?:",
        ")": ")",
        "|": "|",
        "^": r"\A",
        "$": r"\Z" if engine == "postgresql" else r"\z",
    }
    if piece in same:
        return same[piece]
    if repeat := re.fullmatch(rf"({_REPEAT})\??", piece):
        return repeat[1]  # whether it is lazy changes only which match is found
    if piece == "(?s:.*)":
        return _set(r"[\x00-\x{10ffff}]", engine) + "*"
    if piece == ".":
        return _set(r"[^\n]", engine)
    if piece[0] == "\\" and piece[1].lower() in _SETS:
        return _set(f"[{'^' * piece[1].isupper()}{_SETS[piece[1].lower()]}]", engine)
    return _set(piece, engine) if piece[0] == "[" else _character(piece, engine)


def _set(piece: str, engine: str) -> str:
    start = "[^" if piece[1] == "^" else "["
    if "[:" in piece[1:]:
        raise NotInSqlError
    members = _MEMBER.findall(piece[len(start) : -1])
    written = []
    while members:
        first = members.pop(0)
        if first[0] == "\\" and first[1] in _SETS:
            written.append(_set(f"[{_SETS[first[1]]}]", engine)[1:-1])
        elif len(members) > 1 and members[0] == "-":
            written.append(f"{_character(first, engine)}-{_character(members[1], engine)}")
            del members[:2]
        else:
            written.append(_character(first, engine))
    return f"{start}{''.join(written)}]"


def _character(piece: str, engine: str) -> str:
    if piece.startswith(r"\x"):
        character = chr(int(piece[2:].strip("{}"), 16))
    elif len(piece) == 1:
        character = piece
    elif piece[0] == "\\" and (piece[1] in _CONTROLS or not piece[1].isalnum()):
        character = _CONTROLS.get(piece[1], piece[1])
    else:
        raise NotInSqlError
    if character.isascii() and character.isalnum():
        return character
    return rf"\U{ord(character):08x}" if engine == "postgresql" else rf"\x{{{ord(character):x}}}"
