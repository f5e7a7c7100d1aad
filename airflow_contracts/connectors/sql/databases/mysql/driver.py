"""What the errors of MySQL and MariaDB mean. Their SQLSTATEs say too little, so these go by number."""

import re

import sqlalchemy as sa

from airflow_contracts.connectors.sql.databases.driver import Driver, first_line

_ACCESS = (1044, 1045, 1142, 1143, 1227, 1370, 1419, 1792)
_NAMES = (1046, 1049, 1050, 1051, 1052, 1054, 1059, 1060, 1061, 1072, 1103, 1109, 1146, 1166, 1176, 1305, 1356, 1630)
_STATEMENTS = (1055, 1056, 1111, 1136, 1140, 1222, 1235, 1241, 1242, 1248, 1253, 1267, 1271, 1288, 1471, 1582, 1583)
_LIMITS = (1071, 1074, 1104, 1117, 1118, 1153, 1170, 1173, 1175, 3065, 3750, 1301, 1425, 1426)
_CONSTRAINTS = (1048, 1263, 1264, 1265, 1364, 1365, 1406, 1451, 1452, 3819, 4025)
"""They name a column or a constraint, and no value."""
_LOCKS = (1192, 1205, 1206, 1213, 1020, 1412, 3572)
_RESOURCES = (3, 1021, 1026, 1030, 1037, 1038, 1040, 1041, 1114, 1197, 1203, 1226, 1290, 1836)
_CONNECTIONS = (0, 1053, 1317, 1927, 1969, 2002, 2003, 2006, 2013, 2014, 2026, 2055, 3024, 4031)
_PASSING = (*_LOCKS, *_RESOURCES, *_CONNECTIONS)
_SAFE = (*_ACCESS, *_NAMES, *_STATEMENTS, *_LIMITS, *_CONSTRAINTS, *_PASSING)
_SYNTAX = 1064
_SAFE_PARTS = {
    # Drivers put the values into the statement, and the message quotes the rest of it.
    _SYNTAX: r"(You have an error in your SQL syntax);.*? to use(?:( near '[A-Za-z_]+).*(')|.*)( at line \d+)",
    1062: r"(Duplicate entry) '.*'( for key '[^']*')",
    1586: r"(Duplicate entry) '.*'( for key '[^']*')",
    1366: r"(Incorrect \w+ value): '.*'( for column \S+ at row \d+)",
    1292: r"((?:Truncated i|I)ncorrect \w+ value): '.*'( for column \S+ at row \d+)?",
}
_SUMMARIES = {
    **dict.fromkeys((1300, 1411, 1525, 1690), "a value does not fit its type"),
    **dict.fromkeys((3140, 3141), "a value is not valid JSON"),
    1644: "a trigger or a function raised an error",
}
_PERMANENT = (*_ACCESS, *_NAMES, *_STATEMENTS, *_LIMITS, *_CONSTRAINTS, *_SAFE_PARTS, *_SUMMARIES)
_FIXES = {
    1048: "Let that column be null, or require it in the contract.",
    1364: "Give that column a default, or add it to the contract.",
    1060: "Give each column a name of its own.",
    1153: "Raise the server's max_allowed_packet.",
}


class MySqlDriver(Driver):
    dialects = ("mysql", "mariadb")
    modules = ("pymysql", "MySQLdb", "mysql", "_mysql_connector", "mariadb")
    lineage_scheme = "mysql"
    default_port = 3306
    has_schemas = False

    def default_schema(self, engine: sa.Engine) -> str | None:
        return engine.url.database

    def code(self, error: BaseException) -> str:
        return str(_number(error) or "")

    def cause(self, error: BaseException) -> str | None:
        number = _number(error)
        text = str(getattr(error, "msg", None) or (error.args[-1] if error.args else ""))
        text = re.sub(r"^\d+ \(\w{5}\): ", "", text)
        if number in _SAFE:
            return first_line(text) or "the connection was lost"
        parts = number in _SAFE_PARTS and re.fullmatch(_SAFE_PARTS[number], text, re.DOTALL)
        return "".join(parts.groups("")) if parts else None

    def summary(self, error: BaseException) -> str | None:
        return _SUMMARIES.get(_number(error) or 0)

    def is_permanent(self, error: BaseException) -> bool:
        return _number(error) in _PERMANENT

    def fix(self, error: BaseException) -> str:
        return _FIXES.get(_number(error) or 0, "")


def _number(error: BaseException) -> int | None:
    number = getattr(error, "errno", None) or next(iter(error.args), None)
    return number if isinstance(number, int) else None


ADAPTER = MySqlDriver
