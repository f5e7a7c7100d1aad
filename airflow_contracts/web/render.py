"""Turns a template into a whole page, which needs nothing else to be fetched."""

import base64
import hashlib
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from airflow_contracts.base.wording import counted, duration, listed, moment, shortened
from airflow_contracts.web.addresses import address

_FILES = sorted((files(__package__) / "templates").iterdir(), key=lambda file: (file.name != "page.css", file.name))
_STYLE = "".join(file.read_text("utf-8") for file in _FILES if file.name.endswith(".css"))
_SCRIPT = "".join(file.read_text("utf-8") for file in _FILES if file.name.endswith(".js"))


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


POLICY = (
    f"default-src 'none'; style-src {_hash(_STYLE)}; script-src {_hash(_SCRIPT)}; base-uri 'none'; form-action 'self'"
)


def _moment(time: datetime | str) -> str:
    """The history's names have no zone, and are in UTC."""
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    return moment(time.replace(second=0, tzinfo=time.tzinfo or UTC))


_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.globals |= {"address": address, "style": _STYLE, "script": _SCRIPT, "policy": POLICY, "standalone": False}
_TEMPLATES.filters |= {
    "counted": counted,
    "duration": duration,
    "listed": listed,
    "moment": _moment,
    "shortened": shortened,
    "number": "{:,.0f}".format,
    "share": lambda share: f"{share * 100:.3g}%",
}


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)
