"""The ways in which other formats say that data is personal or confidential. In doubt, a value is masked."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from airflow_contracts.interop.place import as_text

_PSEUDO = {"pseudo", "pseudonym", "pseudonymous", "pseudonymised", "pseudonymized"}
_PERSONAL = {"pii", "spii", "phi", "personal", "personally", "gdpr", "hipaa", *_PSEUDO}
_CONFIDENTIAL = {"confidential", "restricted", "secret", "sensitive", "private", "classified", "pci"}
_LEVELS = (("sensitive", {"sensitive", "spii", "phi", "hipaa"}), ("pseudo", _PSEUDO), ("indirect", {"indirect"}))
_SCALES = {"classification", "sensitivity", "confidentiality"}
"""Words in a key whose value is a class, such as public."""
_OPEN_CLASSES = set(
    "public internal open general unclassified unrestricted low normal anonymous anonymised anonymized".split()
)
_ACCESS_POLICIES = (["policy", "tags"], ["masking", "policy"], ["column", "mask"])
_FILLERS = {"x", "is", "has", "contains", "data", "type", "level", "category", "security", "information"}
_NEGATIONS = {"no", "non", "not", "without"}
_FALSE = {"false", "no", "none", "off", "0"}


@dataclass(frozen=True)
class Marks:
    personal: str | None = None
    """A level of ``pii``."""
    confidential: bool = False
    classified: bool = False
    """Whether it has a class of its own, even an open one."""

    @property
    def level(self) -> str | None:
        return self.personal or ("sensitive" if self.confidential else None)


def marks_in(entries: Iterable[tuple[str, Any]]) -> Marks:
    """From keys and their values, such as ``tags``, ``x-pii`` or ``classification``."""
    labels: list[set[str]] = []
    classified = False
    for key, value in entries:
        words = words_of(key)
        if not value or as_text(value).lower() in _FALSE:
            continue
        if words in (["tags"], ["x", "tags"]):
            labels += (_affirmed(words_of(tag)) for tag in _tags(value))
        elif words in _ACCESS_POLICIES:
            labels.append({"confidential"})
        elif {*words} & (_PERSONAL | _CONFIDENTIAL):
            labels.append(_affirmed(words) | _affirmed(words_of(value)))
        elif {*words} & _SCALES:
            classified = True
            labels.append(_class(words_of(value)))
    personal = next((_level(label) for label in labels if label & _PERSONAL), None)
    return Marks(personal, any(label & _CONFIDENTIAL and not label & _PERSONAL for label in labels), classified)


def is_mark(key: str) -> bool:
    """Whether masking does all that the key asks for. ``x-pii-retention`` masks too, but asks for more."""
    words = {*words_of(key)} - _FILLERS
    return bool(words) and words <= _PERSONAL | _CONFIDENTIAL | _SCALES


def spread(table: Marks, columns: Iterable[tuple[Marks, dict[str, Any]]], inner: Iterable[Marks] = ()) -> list[str]:
    """Give a table's marks to the columns that they may be about, and return a note if there are any."""
    columns = list(columns)
    is_located = any(marks.personal for marks in (*inner, *(marks for marks, _ in columns)))
    notes = []
    for marks, keys in columns:
        if table.personal and not is_located:
            keys.setdefault("pii", table.personal)
            notes = ["It holds personal data and does not say where, so every column is marked pii."]
        elif table.confidential and not marks.classified:
            keys.setdefault("pii", "sensitive")
            notes = ["It is confidential, so every column with no class of its own is marked pii."]
    return notes


def words_of(value: object) -> list[str]:
    """In lower case, from any of snake_case, kebab-case, camelCase and plain text."""
    text = as_text(value)
    if text.lower() in _PERSONAL | _CONFIDENTIAL:
        return [text.lower()]
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", text).lower())


def _tags(value: Any) -> Iterator[object]:
    for tag in value if isinstance(value, list) else [value]:
        yield tag.get("name", tag) if isinstance(tag, Mapping) else tag


def _affirmed(words: list[str]) -> set[str]:
    """Without the words that are denied, as in "non-PII" and "pii: false". "PII, do not share" denies only "share"."""
    if words[-1:] and words[-1] in {*_FALSE, "free"} - {"0"}:
        words = words[:-2]
    return {word for before, word in zip(["", *words], words, strict=False) if before not in _NEGATIONS}


def _class(words: list[str]) -> set[str]:
    """A class that we do not know, such as C3, may be a company's word for confidential."""
    is_known = {*words} & (_PERSONAL | _CONFIDENTIAL | _OPEN_CLASSES)
    denies_openness = {*words} & _OPEN_CLASSES - _affirmed(words)
    return _affirmed(words) | (set() if is_known and not denies_openness else {"confidential"})


def _level(label: set[str]) -> str:
    return next((level for level, words in _LEVELS if label & words), "direct")
