"""Folders such as ``region=eu/``, in which Hive, Spark and others keep a column's value."""

import hashlib
import re
from collections.abc import Collection
from urllib.parse import unquote

_FOLDER = re.compile(r"(?<![^/])([^/=]+)=([^/]*)(?=/)")
_NULLS = ("", "__HIVE_DEFAULT_PARTITION__")
_MASKED = re.compile(r"\*\*\*[0-9a-f]{12}")


def folder_values(address: str) -> dict[str, str | None]:
    """By folded name. The deepest folder of a name counts. Bytes that are not UTF-8 come as surrogates."""
    path = address.partition("?")[0] if address.startswith(("http:", "https:")) else address
    return {
        _key(name): None if value in _NULLS else unquote(value, errors="surrogateescape")
        for name, value in _FOLDER.findall(path)
    }


def with_masked_folders(address: str, keys: Collection[str] | None = None) -> str:
    """Hides the values of these folded names, or of all. Different addresses stay different."""

    def masked(folder: re.Match[str]) -> str:
        name, value = folder.groups()
        if _MASKED.fullmatch(value) or (keys is not None and _key(name) not in keys):
            return folder[0]
        return f"{name}=***{hashlib.sha256(folder[0].encode(errors='replace')).hexdigest()[:12]}"

    return _FOLDER.sub(masked, address)


def _key(name: str) -> str:
    return unquote(name).strip().casefold()
