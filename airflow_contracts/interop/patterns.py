"""Between the patterns of ECMA-262, Python and Polars, which match anywhere, and RE2's that match the whole value.

Each function raises ValueError, with the reason, for a pattern that has no exact equivalent.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

OMITTED_MINIMUM = re.compile(r"(?<!\\)\{,[0-9]*\}")
NO_MINIMUM = "RE2 reads {,n} as plain text; write {0,n}"
_ANYTHING = "(?s:.*)"
_ANY_CASE = "(?i)"
_ESCAPE = (
    r"\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|[ux]\{\w+\}|u\w{4}|x\w\w|[pP]\{[^}]*\}|[pP][A-Z]|c[A-Za-z]|[0-9]+|.)"
)
_PIECE = re.compile(
    rf"(?s){re.escape(_ANYTHING)}|{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\(\?P?<\w+>|\(\?.|\{{[0-9]+(?:,[0-9]*)?\}}|."
)
_MEMBER = re.compile(rf"(?s){_ESCAPE}|.")
_SET = re.compile(r"\\[dDwWsSpP]")
_CONTROLS = {r"\t": "\t", r"\n": "\n", r"\v": "\v", r"\f": "\f", r"\r": "\r", r"\0": "\0"}
_ECMA_SPACE = r"\t-\r \xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}"
_ECMA_NOT_SPACE = (
    r"\x00-\x08\x0e-\x1f!-\x9f\xa1-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}\x{2030}-\x{205e}"
    r"\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}"
)


@dataclass(frozen=True)
class _Translation:
    target: str
    outside: Mapping[str, str]
    """Tokens that the target writes differently, outside a character class and inside one."""
    inside: Mapping[str, str]
    code_point: str
    lacks: tuple[str, ...] = ()
    """Tokens that mean something else in the target, where neither mapping has them."""

    def pieces(self, pattern: str) -> list[str]:
        return [self._piece(piece) for piece in _PIECE.findall(pattern)]

    def _piece(self, piece: str) -> str:
        if piece in self.outside:
            return self.outside[piece]
        if piece in self.lacks:
            raise self._untranslatable(piece)
        if piece in ("(?:", r"\b", r"\B") or piece in "^$|()*+?" or re.fullmatch(r"\{.+\}", piece):
            return piece
        if re.fullmatch(r"\(\?P?<\w+>", piece):
            return "(?:"
        if piece in ("[", "\\", "[]", "[^]"):
            raise self._untranslatable(piece)
        if piece[0] == "[":
            return self._class(piece)
        return self._atom(piece, r"\^$.|?*+()[]{}")

    def _class(self, piece: str) -> str:
        start = "[^" if piece[1] == "^" else "["
        if re.search(r"\[:\^?[a-z]+:\]", piece[1:]):
            raise self._untranslatable(piece)
        members = _MEMBER.findall(piece[len(start) : -1])
        written = []
        while members:
            is_range = len(members) > 2 and members[1] == "-"
            ends, members = (members[:3:2], members[3:]) if is_range else (members[:1], members[1:])
            # Beside a set such as \w, a dash is only a dash.
            dash = r"\-" if any(map(_SET.match, ends)) else "-"
            written.append(dash.join(self.inside.get(end) or self._atom(end, r"\^[]-") for end in ends))
        return f"{start}{''.join(written)}]"

    def _atom(self, piece: str, special: str) -> str:
        if piece in self.lacks:
            raise self._untranslatable(piece)
        if re.fullmatch(r"\\[dDwW]", piece):
            return piece
        if category := re.fullmatch(r"(\\[pP])\{?([LMNPSZ][a-z]?)\}?", piece):
            return f"{category[1]}{{{category[2]}}}"
        char = _character(piece)
        if char is None or "\ud800" <= char <= "\udfff":
            raise self._untranslatable(piece)
        if char.isprintable() or char > "\uffff":
            return f"\\{char}" if char in special else char
        named = (name for name, control in _CONTROLS.items() if control == char != "\0")
        return next(named, self.code_point.format(ord(char)))

    def _untranslatable(self, piece: str) -> ValueError:
        return ValueError(f"{self.target} has no exact equivalent of {piece}")


def _character(piece: str) -> str | None:
    if len(piece) == 1 or re.fullmatch(r"(?s)\\[^A-Za-z0-9]", piece):
        return piece[-1]
    if re.fullmatch(r"(\\u[dD][0-9a-fA-F]{3}){2}", piece):
        return bytes.fromhex(piece.replace(r"\u", "")).decode("utf-16-be")
    if (code := re.fullmatch(r"\\[ux]\{?([0-9a-fA-F]+)\}?", piece)) and int(code[1], 16) <= 0x10FFFF:
        return chr(int(code[1], 16))
    return chr(ord(piece[2]) % 32) if re.fullmatch(r"\\c[A-Za-z]", piece) else _CONTROLS.get(piece)


_TO_RE2 = _Translation(
    "RE2",
    {".": r"[^\n\r\x{2028}\x{2029}]", r"\s": f"[{_ECMA_SPACE}]", r"\S": f"[^{_ECMA_SPACE}]"}
    | {_ANYTHING: _ANYTHING, "[^]": "(?s:.)", r"[\s\S]": "(?s:.)"},
    {r"\s": _ECMA_SPACE, r"\S": _ECMA_NOT_SPACE, r"\b": r"\x08"},
    r"\x{{{:x}}}",
)
_TO_ECMA = _Translation(
    "ECMA-262",
    {".": r"[^\n]", r"\s": r"[\t\n\f\r ]", r"\S": r"[^\t\n\f\r ]", r"\A": "^", r"\z": "$"}
    | {_ANYTHING: r"(?:[\s\S]*)", r"[\s\S]": r"[\s\S]"},
    {r"\s": r"\t\n\f\r "},
    r"\u{:04x}",
)


def _from_unicode(word: str, space: str, own: Mapping[str, str]) -> _Translation:
    """For a dialect whose sets are Unicode's, where RE2's are ASCII."""
    digits = {r"\d": r"\p{Nd}", r"\D": r"\P{Nd}"}
    sets = {r"\w": f"[{word}]", r"\W": f"[^{word}]", r"\s": f"[{space}]", r"\S": f"[^{space}]", r"[\s\S]": "(?s:.)"}
    outside = {".": ".", r"\A": "^", **digits, **sets, **own}
    return _Translation(
        "RE2", outside, digits | {r"\w": word, r"\s": space}, r"\x{{{:x}}}", (r"\b", r"\B", r"\W", r"\S")
    )


_FROM_PYTHON = _from_unicode(r"\p{L}\p{N}_", r"\t-\r\x1c-\x1f\x85\p{Z}", {"$": r"\n?$", r"\Z": "$"})
_FROM_POLARS = _from_unicode(r"\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}\x{200c}\x{200d}", r"\t-\r\x85\p{Z}", {r"\z": "$"})


def python_as_re2(pattern: str, *, at_start: bool) -> str:
    """As ``re.match`` reads it, or else as ``re.search`` does."""
    bare = pattern.removeprefix(_ANY_CASE)
    if OMITTED_MINIMUM.search(bare):
        raise ValueError(NO_MINIMUM)
    # Python's $ also matches before a final line break, which ours has to consume.
    pieces = [part for piece in _FROM_PYTHON.pieces(bare) for part in _split_end(piece)]
    if at_start and ("|", 0) in zip(pieces, _depths(pieces), strict=True):
        pieces = ["^", "(?:", *pieces, ")"]
    elif at_start and pieces[:1] != ["^"]:
        pieces = ["^", *pieces]
    return pattern.removesuffix(bare) + _whole(pieces)


def _split_end(piece: str) -> list[str]:
    return [r"\n?", "$"] if piece == _FROM_PYTHON.outside["$"] else [piece]


def polars_as_re2(pattern: str) -> str:
    bare = pattern.removeprefix(_ANY_CASE)
    for piece in _PIECE.findall(bare):
        if piece[0] == "[" and re.search(r"(?<!\\)\[|&&|--|~~", piece[1:]):
            raise ValueError("RE2 cannot combine character classes")
        if piece in (r"\<", r"\>"):
            raise ValueError(f"RE2 has no exact equivalent of {piece}")
    return pattern.removesuffix(bare) + _whole(_FROM_POLARS.pieces(bare))


def starting_with(text: str) -> str:
    return _literal(text) + _ANYTHING


def ending_with(text: str) -> str:
    return _ANYTHING + _literal(text)


def _literal(text: str) -> str:
    return re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", text)


def as_re2(pattern: str) -> str:
    return _whole(_TO_RE2.pieces(pattern))


def _whole(pieces: list[str]) -> str:
    """From the pieces of an RE2 pattern that matches anywhere."""
    depths = _depths(pieces)
    if min(depths, default=0) < 0:
        raise ValueError("RE2 cannot read it: it closes a bracket that it never opened")
    if ("|", 0) in zip(pieces, depths, strict=True):
        return f"{_ANYTHING}(?:{''.join(pieces)}){_ANYTHING}"
    if any(piece[0] in "*+?{" for piece in pieces[pieces[:1] == ["^"] :][:1]):
        raise ValueError("RE2 cannot read it: it repeats nothing")
    pieces = pieces[1:] if pieces[:1] == ["^"] else [_ANYTHING, *pieces]
    pieces = pieces[:-1] if pieces[-1:] == ["$"] else [*pieces, _ANYTHING]
    one_group = pieces[:1] == ["(?:"] and 0 not in _depths(pieces)[:-1] and pieces[-1] == ")"
    return "".join(pieces[1:-1] if one_group else pieces)


def as_ecma(pattern: str) -> str:
    return f"^(?:{as_ecma_search(pattern)})$"


def as_ecma_search(regex: str) -> str:
    """For an RE2 pattern that matches anywhere, as an expectation's does."""
    return "".join(_TO_ECMA.pieces(regex))


def _depths(pieces: list[str]) -> list[int]:
    """How many groups are open after each piece."""
    return list(accumulate((piece in ("(", "(?:")) - (piece == ")") for piece in pieces))
