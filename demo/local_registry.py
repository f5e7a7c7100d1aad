"""A small schema registry on loopback, written from Confluent's API reference. It keeps everything in memory.

Its level is always BACKWARD, and it compares only the top-level fields of a schema.
"""

import json
import ssl
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote, urlsplit

Schema = dict[str, Any]
Answer = tuple[int, Any]


@dataclass
class Registry:
    authorization: str | None = None
    """The header that each request must have, if any."""
    outage: Answer | None = None
    """While it is set, this is the answer to everything."""
    schemas: list[Schema] = field(default_factory=list)
    subjects: dict[str, list[Schema]] = field(default_factory=dict)

    def add(self, subject: str, schema: Any, kind: str = "AVRO", references: Any = ()) -> Schema:
        """Registers a schema, compatible or not, and gives it with its "id" and "guid"."""
        content = _content({"schema": schema, "schemaType": kind, "references": references})
        guid = str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(content)))
        stored = next((one for one in self.schemas if one["guid"] == guid), None)
        if stored is None:
            stored = content | {"id": len(self.schemas) + 1, "guid": guid}
            self.schemas.append(stored)
        if stored not in self.subjects.setdefault(subject, []):
            self.subjects[subject].append(stored)
        return stored

    def answer(self, method: str, url: str, body: Any) -> Answer:
        match method, *map(unquote, urlsplit(url).path.split("/")[1:]):
            case "GET", "schemas", ("ids" | "guids") as key, wanted:
                found = [one for one in self.schemas if str(one[key[:-1]]) == wanted]
                return (200, found[0]) if found else _error(40403, "Schema not found")
            case "GET", "subjects", subject, "versions", version:
                return self._version(subject, version)
            case "POST", "compatibility", "subjects", subject, "versions":
                reasons = self._reasons(subject, body)
                return 200, {"is_compatible": not reasons} | ({"messages": reasons} if "verbose=true" in url else {})
            case "POST", "subjects", subject, "versions":
                if reasons := self._reasons(subject, body):
                    return _error(409, f"Schema being registered is incompatible with an earlier schema: {reasons}")
                stored = self.add(subject, body["schema"], body.get("schemaType", "AVRO"), body.get("references", ()))
                return 200, {"id": stored["id"], "guid": stored["guid"]}
        return _error(404, "HTTP 404 Not Found")

    def _version(self, subject: str, version: str) -> Answer:
        if subject not in self.subjects:
            return _error(40401, f"Subject '{subject}' not found.")
        versions = self.subjects[subject]
        number = len(versions) if version == "latest" else int(version)
        if not 1 <= number <= len(versions):
            return _error(40402, f"Version {number} not found.")
        return 200, versions[number - 1] | {"subject": subject, "version": number}

    def _reasons(self, subject: str, body: Schema) -> list[str]:
        if subject not in self.subjects:
            return []
        old = self.subjects[subject][-1]
        kind = body.get("schemaType", "AVRO")
        if kind != old.get("schemaType", "AVRO"):
            return ["Incompatible because of different schema type"]
        compare = _avro_errors if kind == "AVRO" else _json_errors
        errors = compare(json.loads(old["schema"]), json.loads(body["schema"]))
        return [f"{{errorType:'{error}', description:'At {name}'}}" for error, name in errors]


def _content(given: Schema) -> Schema:
    """As a registry gives it: with no type for Avro, and no empty list of references."""
    text = given["schema"] if isinstance(given["schema"], str) else json.dumps(given["schema"])
    return {key: value for key, value in (given | {"schema": text}).items() if value and value != "AVRO"}


def _error(code: int, message: str) -> Answer:
    return int(str(code)[:3]), {"error_code": code, "message": message}


def _types(schema: Schema) -> list[Any]:
    return schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]


def _avro_errors(old: Schema, new: Schema) -> Iterator[tuple[str, str]]:
    written = {one["name"]: one for one in old["fields"]}
    if old["name"].rpartition(".")[2] != new["name"].rpartition(".")[2]:
        yield "NAME_MISMATCH", "/name"
    for one in new["fields"]:
        if one["name"] not in written:
            if "default" not in one:
                yield "READER_FIELD_MISSING_DEFAULT_VALUE", one["name"]
        elif any(kind not in _types(one) for kind in _types(written[one["name"]])):
            yield "TYPE_MISMATCH", one["name"]


def _json_errors(old: Schema, new: Schema) -> Iterator[tuple[str, str]]:
    was_open = old.get("additionalProperties") is not False
    is_open = new.get("additionalProperties") is not False
    if was_open and not is_open:
        yield "ADDITIONAL_PROPERTIES_REMOVED", "#"
    for name in new.get("required", ()):
        if name not in old.get("required", ()):
            yield "REQUIRED_ATTRIBUTE_ADDED", name
    for name, one in new["properties"].items():
        if name not in old["properties"]:
            if was_open:
                yield "PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL", name
        elif any(kind not in _types(one) for kind in _types(old["properties"][name])):
            yield "TYPE_CHANGED", name
    for name in old["properties"]:
        if name not in new["properties"] and not is_open:
            yield "PROPERTY_REMOVED_FROM_CLOSED_CONTENT_MODEL", name


@contextmanager
def serving(registry: Registry | None = None, tls: ssl.SSLContext | None = None) -> Iterator[str]:
    """Gives the registry's URL."""
    served = registry or Registry()
    lock = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
            if served.authorization not in (None, self.headers.get("Authorization")):
                status, answer = _error(401, "Unauthorized")
            else:
                with lock:
                    status, answer = served.outage or served.answer(self.command, self.path, body)
            data = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def do_POST(self) -> None:
            self.do_GET()

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
