"""A schema registry that has Confluent's API."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Literal, Self, TypeAlias
from urllib.parse import quote
from uuid import UUID

import requests

from airflow_contracts.base.errors import SourceError, UsageError
from airflow_contracts.base.http_service import HttpService
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.secrets import connection_name
from airflow_contracts.base.wording import printable
from airflow_contracts.connectors.kafka.avro_references import with_references

Kind: TypeAlias = Literal["AVRO", "JSON", "PROTOBUF"]

_MEDIA_TYPE = "application/vnd.schemaregistry.v1+json"
_NO_SUBJECT = 40401
_NO_VERSION = 40402
_NO_SCHEMA = 40403
_LARGEST_ID = 2**31 - 1


@dataclass(frozen=True)
class WriterSchema:
    kind: Kind
    avro: Any = None
    """For Avro, the schema as parsed JSON, with the named types of its references written in."""


@dataclass(frozen=True)
class SubjectVersion:
    number: int
    kind: Kind
    text: str
    references: dict[str, str]
    """The text of each schema that it refers to, directly or not, by the name that it is referred to by."""

    @property
    def avro(self) -> Any:
        return _whole_avro(self.text, self.references)


class IncompatibleSchemaError(UsageError):
    """The registry would not take a schema. The message is its own."""


class _UnknownPathError(SourceError):
    pass


class SchemaRegistry:
    def __init__(self, service: HttpService) -> None:
        self._service = service
        self._title = f"The schema registry at {service.url}"
        self._writer_schemas: dict[int | UUID, WriterSchema | None] = {}

    @classmethod
    def open(cls, conn_id: str, runtime: Runtime) -> Self:
        with runtime.connect(conn_id) as service:
            if not isinstance(service, HttpService):
                raise UsageError(
                    f'"{connection_name(conn_id)}" is not a schema registry. Name an HTTP connection, or an HTTP URL.'
                )
            return cls(service)

    def writer_schema(self, schema_id: int | UUID) -> WriterSchema | None:
        """None if the registry says that it has no such schema. Any other trouble is a SourceError or a UsageError."""
        if schema_id not in self._writer_schemas:
            self._writer_schemas[schema_id] = self._fetch_writer_schema(schema_id)
        return self._writer_schemas[schema_id]

    def version(self, subject: str, number: int | None = None) -> SubjectVersion | None:
        """By default, the latest. None if there is no such subject or version."""
        answer = self._ask(f"{_path_of(subject)}/{number or 'latest'}", absent=(_NO_SUBJECT, _NO_VERSION))
        if answer is None:
            return None
        with self._reading_answer():
            return SubjectVersion(answer["version"], _kind_in(answer), answer["schema"], self._references(answer, {}))

    def objections(self, subject: str, kind: Kind, text: str) -> list[str]:
        """Why the subject, which must exist, would not take the schema. Empty if it would."""
        body = {"schemaType": kind, "schema": text}
        try:
            # With no version named, it judges as it would a push: against all versions, if the level is transitive.
            answer = self._ask(f"/compatibility{_path_of(subject)}?verbose=true", body)
        except _UnknownPathError:  # as from Apicurio 2
            answer = self._ask(f"/compatibility{_path_of(subject)}/latest?verbose=true", body)
        with self._reading_answer():
            if answer["is_compatible"] is True:
                return []
            return [
                printable(reason) for reason in answer.get("messages") or ["It is incompatible. (No reason is given.)"]
            ]

    def register(self, subject: str, kind: Kind, text: str) -> int:
        """Gives the schema's id. A schema that the subject already has adds no version."""
        answer = self._ask(_path_of(subject), {"schemaType": kind, "schema": text})
        with self._reading_answer():
            return int(answer["id"])

    def _fetch_writer_schema(self, schema_id: int | UUID) -> WriterSchema | None:
        # No registry gives such an id, and asking for one gets a plain 404, so a poison message would stop the topic.
        if isinstance(schema_id, int) and not 0 <= schema_id <= _LARGEST_ID:
            return None
        try:
            kind_of_id = "guids" if isinstance(schema_id, UUID) else "ids"
            answer = self._ask(f"/schemas/{kind_of_id}/{schema_id}", absent=[_NO_SCHEMA])
        except _UnknownPathError:
            if not isinstance(schema_id, UUID):
                raise
            # An older registry has no GUIDs. If it knows the path for ids, the URL is right.
            self._ask(f"/schemas/ids/{_LARGEST_ID}", absent=[_NO_SCHEMA])
            return None
        if answer is None:
            return None
        with self._reading_answer():
            kind = _kind_in(answer)
            text = answer["schema"]
            return WriterSchema(kind, _whole_avro(text, self._references(answer, {})) if kind == "AVRO" else None)

    def _references(self, answer: Any, found: dict[str, str]) -> dict[str, str]:
        for reference in answer.get("references") or ():
            if reference["name"] not in found:
                referred = self._ask(f"{_path_of(reference['subject'])}/{int(reference['version'])}?deleted=true")
                found[reference["name"]] = referred["schema"]
                self._references(referred, found)
        return found

    @contextmanager
    def _reading_answer(self) -> Iterator[None]:
        try:
            yield
        except (AttributeError, LookupError, TypeError, ValueError):
            raise SourceError(f"{self._title} gave an answer that is not of Confluent's API. Check the URL.") from None

    def _ask(self, path: str, body: dict[str, str] | None = None, absent: Collection[int] = ()) -> Any:
        """The answer, or None if the registry gives one of the error codes in ``absent``."""
        response = self._send(path, body)
        status = response.status_code
        try:
            answer = response.json()
        except ValueError:
            answer = None
        answer = answer if isinstance(answer, dict) else {}
        if status == HTTPStatus.OK:
            return answer
        if status == HTTPStatus.NOT_FOUND and answer.get("error_code") in absent:
            return None
        # Only these answers are quoted, since a proxy's page may repeat our headers.
        if body and "error_code" in answer and status in (HTTPStatus.CONFLICT, HTTPStatus.UNPROCESSABLE_ENTITY):
            reason = printable(str(answer.get("message")))
            if status == HTTPStatus.CONFLICT:
                raise IncompatibleSchemaError(reason)
            raise UsageError(f"{self._title} refused the schema: {reason}")
        raise self._error_for(status, path.partition("?")[0], answer.get("error_code"))

    def _error_for(self, status: int, path: str, code: Any) -> SourceError | UsageError:
        said = f"{self._title} answered {status} to {path}"
        if status == HTTPStatus.UNAUTHORIZED:
            return UsageError(f"{said}. Give its connection the right login and password, or token.")
        if status == HTTPStatus.FORBIDDEN:
            return UsageError(f"{said}. Grant this login the right to read the subject, or to write it for a push.")
        if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
            return UsageError(f"{said}. A login is not sent on to another address, so give the URL that it leads to.")
        if status == HTTPStatus.NOT_FOUND and code in (_NO_SUBJECT, _NO_VERSION):
            return SourceError(f"{said}: that subject or version is gone. Register it again.")
        if status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED):
            return _UnknownPathError(f"{said}, as if it had no such path. Check the URL's path, and any proxy.")
        return SourceError(f"{said}. Try again, and see its log if that goes on.")

    def _send(self, path: str, body: dict[str, str] | None) -> requests.Response:
        """The errors' own texts are left out, since they may quote a header or a proxy's password."""
        service = self._service
        # As bytes, or requests would send it in Latin-1.
        login: Any = service.login and tuple(part.encode() for part in service.login)
        try:
            return requests.request(
                "POST" if body else "GET",
                service.url + path,
                json=body,
                headers={"Accept": f"{_MEDIA_TYPE}, application/json", "Content-Type": _MEDIA_TYPE, **service.headers},
                auth=login,
                verify=service.verify,
                cert=service.cert,
                proxies=dict(service.proxies),
                timeout=service.timeout,
                allow_redirects=False,
            )
        except requests.exceptions.SSLError:
            raise SourceError(
                f"{self._title} could not be reached over TLS. If its authority is your own, give that certificate's "
                'path as "verify" in the connection\'s extra, or as REQUESTS_CA_BUNDLE.'
            ) from None
        except (OSError, ValueError) as error:
            name = type(error).__name__
            if isinstance(error, requests.RequestException) and not isinstance(error, ValueError):
                raise SourceError(f"{self._title} could not be reached ({name}). Check that it is up.") from None
            raise UsageError(
                f"{self._title} could not be asked ({name}). Check its connection's headers and certificate files."
            ) from None


def _path_of(subject: str) -> str:
    return f"/subjects/{quote(subject, safe='')}/versions"


def _kind_in(answer: Any) -> Kind:
    kinds: dict[str, Kind] = {"AVRO": "AVRO", "JSON": "JSON", "PROTOBUF": "PROTOBUF"}
    return kinds[answer.get("schemaType") or "AVRO"]


def _whole_avro(text: str, references: dict[str, str]) -> Any:
    schema = json.loads(text)
    return with_references(schema, map(json.loads, references.values())) if references else schema
