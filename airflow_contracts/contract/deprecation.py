"""Notice that a contract or a column is going away."""

from dataclasses import dataclass
from datetime import date

from airflow_contracts.contract.rules.freshness import read_date
from airflow_contracts.contract.yaml import TEXT, Key, Node, object_of

_KEYS = (
    Key("sunset", TEXT, "It is the last day that the promise holds, such as 2027-03-31.", needed=True),
    Key("note", TEXT, "What to use instead."),
)
DEPRECATED = Key("deprecated", {"anyOf": [TEXT, object_of(_KEYS)]}, "A sunset date, or a sunset and a note.")


@dataclass(frozen=True)
class Deprecation:
    sunset: date
    note: str | None = None

    def has_passed(self, today: date) -> bool:
        return today > self.sunset

    def notice(self, subject: str, today: date) -> str:
        when = "was" if self.has_passed(today) else "is"
        note = f" {self.note.strip().removesuffix('.')}." if self.note else ""
        return f"{subject} is deprecated: its sunset {when} {self.sunset}.{note}"


def read_deprecation(node: Node) -> Deprecation:
    if not node.is_mapping:
        return Deprecation(read_date(node))
    fields = node.fields(_KEYS)
    return Deprecation(fields.get("sunset", read_date) or node.give_up(), fields.get("note", Node.text))
