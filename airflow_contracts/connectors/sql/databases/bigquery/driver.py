"""What BigQuery's errors mean. Most have one code, 400, so these go by their words."""

import re

from airflow_contracts.connectors.sql.databases.driver import Driver

_PERMANENT = re.compile(
    r"(?:Not found: (?:Table|Dataset|Project)|Access Denied:|Unrecognized name:|No matching signature|"
    r"Required field \S+ cannot be null|Cannot query over table|Table \S+ must be qualified)[^;\n]*|Syntax error"
)
_PASSING = re.compile(
    r"(?:Transaction is aborted due to concurrent update|Could not serialize access|Already Exists:|"
    r"Exceeded rate limits|Quota exceeded|Resources exceeded)[^;\n]*"
)


class BigQueryDriver(Driver):
    dialects = ("bigquery",)
    modules = ("google",)

    def cause(self, error: BaseException) -> str | None:
        """Only from the message's start, since a quoted value may come later."""
        words = re.sub(r"^[0-9]{3} (?:(?:GET|POST) \S+ )?", "", str(error))
        found = _PERMANENT.match(words) or _PASSING.match(words)
        return found[0] if found else None

    def is_permanent(self, error: BaseException) -> bool:
        return not _PASSING.search(str(error)) and (bool(_PERMANENT.search(str(error))) or super().is_permanent(error))


ADAPTER = BigQueryDriver
