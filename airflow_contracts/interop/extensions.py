"""Keys that a format leaves to its users, such as ``x-`` keys. Each is listed, unless known to promise nothing."""

from airflow_contracts.interop.marks import is_mark, words_of

NO_EQUIVALENT = "no rule of ours means this"
_DESCRIPTIVE = set(
    "owner owners team contact steward author maintainer email slack consumers runbook domain department project "
    "business display name names title label labels description descriptions summary comment note notes doc docs "
    "documentation url link links example examples tag tags group groups order logo maturity status version id api "
    "audience deprecated varnames".split()
)
_FOR_TOOLS = set("parser go java ts typescript codegen oapi stoplight redoc faker metabase lightdash looker".split())
"""The first words of keys that steer a generator or a viewer."""


def may_promise(key: str) -> bool:
    words = [word for word in words_of(key) if word != "x"]
    if words[:1] == ["enum"] and words[1:]:
        words = words[1:]  # such as x-enum-descriptions
    return not (is_mark(key) or {*words} <= _DESCRIPTIVE or words[0] in _FOR_TOOLS)
