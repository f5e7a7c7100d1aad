"""A BigQuery client with no network: sqlglot translates to DuckDB. The dialect and the DB-API above it are real."""

import json
import threading
import uuid
from types import SimpleNamespace

import duckdb
import sqlglot
from google.api_core import exceptions
from google.cloud import bigquery
from sqlglot import exp

TYPES = {
    "BIGINT": "INTEGER",
    "INTEGER": "INTEGER",
    "DOUBLE": "FLOAT",
    "VARCHAR": "STRING",
    "DECIMAL": "NUMERIC",
    "TIMESTAMP": "DATETIME",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMP",
}
DECIMALS = (exp.DataType.Type.DECIMAL, exp.DataType.Type.BIGDECIMAL)


class Rows(list):
    """As much of a RowIterator as the DB-API uses."""

    schema = None
    total_rows = None
    num_dml_affected_rows = None

    def _should_use_bqstorage(self, *_, **__):
        return False


class Client:
    project = "project"
    location = None
    default_query_job_config = None

    def __init__(self):
        self._database = duckdb.connect(config={"autoinstall_known_extensions": False})
        self._database.execute("ATTACH ':memory:' AS project; CREATE SCHEMA project.sales; SET GLOBAL TimeZone = 'UTC'")
        self._lock = threading.Lock()
        self.sessions = {}

    def _ensure_bqstorage_client(self):
        return None

    def _cursor(self):
        return self._database.cursor().execute("USE project")

    def get_dataset(self, name):
        return SimpleNamespace(location="US")

    def list_tables(self, dataset):
        query = "SELECT table_name FROM information_schema.tables WHERE table_catalog || '.' || table_schema = ?"
        return [SimpleNamespace(table_id=name) for (name,) in self._cursor().execute(query, [dataset]).fetchall()]

    def get_table(self, name):
        try:
            return SimpleNamespace(schema=_schema(self._cursor().execute(f"FROM {name} LIMIT 0")))
        except duckdb.CatalogException:
            raise exceptions.NotFound(f"Not found: Table {name}") from None

    def query(self, sql, job_config, **_):
        if job_config.create_session:
            session = SimpleNamespace(session_id=uuid.uuid4().hex)
            self.sessions[session.session_id] = self._cursor()
            return SimpleNamespace(result=list, session_info=session)
        return SimpleNamespace(result=lambda **_: self.query_and_wait(sql, job_config))

    def query_and_wait(self, sql, job_config, **_):
        session = next((own.value for own in job_config.connection_properties if own.key == "session_id"), None)
        if sql == "CALL BQ.ABORT_SESSION()":
            self.sessions.pop(session).close()
            return Rows()
        tree = sqlglot.parse_one(sql, "bigquery")
        _refuse_what_bigquery_does(tree, session)
        values = {own.name: own.value for own in job_config.query_parameters}
        cursor = self.sessions[session] if session else self._cursor()
        try:
            with self._lock:
                cursor.execute(tree.transform(_for_duckdb).sql("duckdb"), values)
        except duckdb.TransactionException:
            raise exceptions.BadRequest("Transaction is aborted due to concurrent update against a table") from None
        except duckdb.Error as error:
            raise exceptions.BadRequest(f"{error}\n{sql}") from None
        rows = Rows()
        if isinstance(tree, exp.Insert | exp.Update | exp.Delete):
            (rows.num_dml_affected_rows,) = cursor.fetchone()
        elif isinstance(tree, exp.Query):
            rows.schema = _schema(cursor)
            places = {field.name: at for at, field in enumerate(rows.schema)}
            for row in cursor.fetchall():
                cells = zip(row, rows.schema, strict=True)
                read = [json.loads(own) if own and field.field_type == "JSON" else own for own, field in cells]
                rows.append(bigquery.Row(read, places))
        return rows


def _refuse_what_bigquery_does(tree, session):
    is_temporary = tree.find(exp.TemporaryProperty)
    assert not isinstance(tree, exp.Command), tree
    assert session or not (is_temporary or isinstance(tree, exp.Transaction | exp.Commit))
    assert not session or is_temporary or not isinstance(tree, exp.Create | exp.Alter)
    assert not isinstance(tree, exp.Update | exp.Delete) or tree.args.get("where")
    assert not (isinstance(tree, exp.Create) and (tree.kind == "INDEX" or tree.find(exp.PrimaryKey)))
    assert not (isinstance(tree, exp.Create) and tree.kind == "VIEW" and tree.find(exp.Parameter))
    assert not any(cast.to.expressions for cast in tree.find_all(exp.Cast))


def _for_duckdb(node):
    if isinstance(node, exp.Collate):
        return node.this.transform(_for_duckdb)
    if isinstance(node, exp.DataType) and node.this in DECIMALS and not node.expressions:
        return exp.DataType.build("DECIMAL(38, 9)")
    if isinstance(node, exp.ByteLength):
        return exp.Anonymous(this="strlen", expressions=[node.this.transform(_for_duckdb)])
    if isinstance(node, exp.Cast) and node.to.is_type("binary", "varbinary"):
        return exp.Anonymous(this="encode", expressions=[exp.cast(node.this.transform(_for_duckdb), "text")])
    return node


def _schema(cursor):
    fields = []
    for name, kind, *_ in cursor.description:
        plain = str(kind).partition("(")[0]
        fields.append(bigquery.SchemaField(name, TYPES.get(plain, plain)))
    return fields
