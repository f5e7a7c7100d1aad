"""Reads the ``csv`` and ``json`` sections."""

import codecs

from airflow_contracts.contract.types.column import Dialect
from airflow_contracts.contract.yaml import COUNT, FLAG, TEXT, VALUE, Key, Node, list_of

_THOUSANDS = (",", ".", " ", "'", "_")
MAX_FOOTER = 100
CSV_KEYS = (
    Key("delimiter", TEXT, "The character between cells. By default the header tells which of , ; tab | it is."),
    Key("encoding", TEXT, "The text's encoding, such as cp1252 (default UTF-8)."),
    Key("null_values", list_of({"anyOf": [VALUE, {"type": "null"}]}), "Texts that mean no value, like the empty cell."),
    Key("decimal", {"enum": [".", ","]}, "The decimal mark."),
    Key("thousands", {"enum": list(_THOUSANDS)}, "The mark that groups thousands."),
    Key("trim", FLAG, "Whether to drop white space around strings (default true)."),
    Key(
        "quote",
        {"enum": ['"', "none"]},
        "none where quotes are plain text, or a quote where they always enclose cells.",
    ),
    Key(
        "escape",
        {"enum": ["\\", "none"]},
        "A backslash where it escapes the next character, or none where it never does.",
    ),
    Key("footer", COUNT | {"maximum": MAX_FOOTER}, "How many last lines of each file or sheet are no records."),
    Key("check_footer", FLAG, "Whether a footer that is like a record fails the file (default true)."),
)
JSON_KEYS = (Key("records", TEXT, "Where the records are inside an envelope, such as data.items."),)


def read_dialect(node: Node) -> Dialect:
    fields = node.fields(CSV_KEYS)
    dialect = Dialect(
        delimiter=fields.get("delimiter", _delimiter),
        encoding=fields.get("encoding", _encoding),
        null_values=tuple(fields.get("null_values", lambda values: values.each(Node.text), [])),
        decimal=fields.get("decimal", lambda mark: _mark(mark, (".", ","))),
        thousands=fields.get("thousands", lambda mark: _mark(mark, _THOUSANDS)),
        trim=fields.get("trim", Node.flag, True),
        quote=fields.get("quote", lambda mark: mark.choice(('"', "none"))),
        escape=fields.get("escape", lambda mark: mark.choice(("\\", "none"))),
        footer=fields.get("footer", _footer),
        check_footer=fields.get("check_footer", Node.flag, True),
    )
    if dialect.decimal_mark == dialect.thousands:
        node.refuse("csv.decimal and csv.thousands are the same mark. Make them differ.")
    if dialect.delimiter and dialect.delimiter == dialect.escape:
        node.refuse("csv.delimiter and csv.escape are the same character. Make them differ.")
    return dialect


def read_records_path(node: Node) -> str | None:
    return node.fields(JSON_KEYS).get("records", _path)


def _path(node: Node) -> str:
    return node.text() if all(node.text().split(".")) else node.wrong("keys joined by points, such as data.items")


def _footer(node: Node) -> int:
    return node.count() if node.count() <= MAX_FOOTER else node.wrong(f"at most {MAX_FOOTER} lines")


def _mark(node: Node, marks: tuple[str, ...]) -> str:
    return node.text() if node.text() in marks else node.wrong(" or ".join(f'"{mark}"' for mark in marks))


def _delimiter(node: Node) -> str:
    mark = "\t" if node.text() in ("tab", "\\t") else node.text()
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
        node.wrong('one ASCII character that is no letter, digit or quote, such as ";", or tab')
    return mark


def _encoding(node: Node) -> str:
    try:
        "a".encode(node.text())
    except (LookupError, ValueError):
        node.wrong("the name of an encoding, such as utf-8, cp1252 or utf-16")
    return codecs.lookup(node.text()).name
