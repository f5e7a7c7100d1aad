"""Finds the table that a ``ref`` or a ``source`` names, by dbt's default rules and what this one file says."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from airflow_contracts.interop.dbt.syntax import JINJA
from airflow_contracts.interop.draft import InexactError, quoted_name
from airflow_contracts.interop.place import Place

_NAME = r"""\s*['"]([^'"]+)['"]\s*"""
_REF = re.compile(rf"""ref\s*\((?:{_NAME},)?{_NAME}(?:,\s*(?:v|version)\s*=\s*['"]?([\w.]+)['"]?\s*)?\)""")
_SOURCE = re.compile(rf"source\s*\({_NAME},{_NAME}\)")
_PLAIN = re.compile(r"\w+(?:\.\w+)?")


@dataclass(frozen=True)
class Warehouse:
    """What dbt keeps in a profile, and so in no property file."""

    conn_id: str
    schema: str | None = None


@dataclass(frozen=True)
class Relations:
    warehouse: Warehouse | None
    described: Mapping[str, Place]
    """The file's tables, under the names by which they are chosen."""
    own: str
    """The one that is being imported."""

    def reference(self, to: str, column: str) -> dict[str, str]:
        """The keys of ``references``."""
        to = to.strip().removeprefix("{{").removesuffix("}}").strip()
        if ref := _REF.fullmatch(to):
            chosen = ref[2] + (f".v{ref[3]}" if ref[3] else "")
            parts = self._model(chosen, ref[2], ref[3])
        elif source := _SOURCE.fullmatch(to):
            chosen = f"{source[1]}.{source[2]}"
            parts = [self._setting(chosen, "schema") or source[1], self._setting(chosen, "identifier") or source[2]]
        elif _PLAIN.fullmatch(to):
            chosen = to
            parts = to.split(".")
        else:
            raise InexactError("Jinja is not run")
        if self.described.get(chosen) is self.described[self.own]:
            raise InexactError("it refers to its own table, which need not hold the batch's rows yet")
        if self.warehouse is None:
            raise InexactError("it needs another table: import the file with --conn-id")
        table = ".".join(quoted_name(part) if "." in part else part for part in parts)
        return {"table": table, "column": column.strip('"`'), "conn_id": self.warehouse.conn_id}

    def _model(self, chosen: str, name: str, version: str | None) -> list[str]:
        if self._setting(chosen, "materialized") == "ephemeral":
            raise InexactError(f"{name} is ephemeral, and so has no table")
        version = version or self._setting(chosen, "v")
        table = self._setting(chosen, "alias") or (f"{name}_v{version.replace('.', '_')}" if version else name)
        target = self.warehouse.schema if self.warehouse else None
        custom = self._setting(chosen, "schema")
        if custom and self.warehouse and not target:
            raise InexactError(f"the schema of {name} is named after dbt's target: import the file with --schema")
        schema = self._setting(chosen, "target_schema") or "_".join(filter(None, (target, custom)))
        return [schema, table] if schema else [table]

    def _setting(self, chosen: str, key: str) -> str | None:
        text = self.described[chosen].text(key) if chosen in self.described else None
        if text and JINJA.search(text):
            raise InexactError("Jinja is not run")
        return text
