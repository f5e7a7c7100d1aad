"""Reads the ``csv`` section."""

import codecs

from airflow_contracts.contract.types.column import Dialect
from airflow_contracts.contract.yaml import FLAG, TEXT, VALUE, Key, Node, list_of

_THOUSANDS = (",", ".", " ", "'", "_")
CSV_KEYS = (
    Key("delimiter", TEXT, "The character between cells. By default the header tells which of , ; tab | it is."),
    Key("encoding", TEXT, "The text's encoding, such as cp1252 (default UTF-8)."),
    Key("null_values", list_of({"anyOf": [VALUE, {"type": "null"}]}), "Texts that mean no value, like the empty cell."),
    Key("decimal", {"enum": [".", ","]}, "The decimal mark."),
    Key("thousands", {"enum": list(_THOUSANDS)}, "The mark that groups thousands."),
    Key("trim", FLAG, "Whether to drop white space around strings (default true)."),
)


def read_dialect(node: Node) -> Dialect:
    fields = node.fields(CSV_KEYS)
    dialect = Dialect(
        delimiter=fields.get("delimiter", _delimiter),
        encoding=fields.get("encoding", _encoding),
        null_values=tuple(fields.get("null_values", lambda values: values.each(Node.text), [])),
        decimal=fields.get("decimal", lambda mark: _mark(mark, (".", ","))),
        thousands=fields.get("thousands", lambda mark: _mark(mark, _THOUSANDS)),
        trim=fields.get("trim", Node.flag, True),
    )
    if dialect.decimal_mark == dialect.thousands:
        node.refuse("csv.decimal and csv.thousands are the same mark. Make them differ.")
    return dialect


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
