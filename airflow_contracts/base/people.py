"""A decision is recorded under a person's name, with their reason."""

import re

from airflow_contracts.base.errors import UsageError

_PLACEHOLDER = re.compile(r"(?i)name|why|reason|who|(?:your|my)[ _-](?:name|reason)|<.*>|\.\.\.|\u2026|\{\{.*\}\}|none")


def require_person(by: str | None, reason: str | None) -> None:
    if not all(re.search(r"\w", text or "") for text in (by, reason)):
        raise UsageError(
            "This needs the name of the person who decided, and their reason. Give both --by and --reason."
        )
    refuse_placeholders(by, reason)


def refuse_placeholders(*texts: str | None) -> None:
    for text in filter(None, texts):
        if _PLACEHOLDER.fullmatch(text.strip()):
            raise UsageError(f'"{text}" is a placeholder, and would go on record. Put your own words in its place.')
