"""A real SMTP server on loopback that keeps what it receives."""

import socket
from email import message_from_bytes, policy
from email.message import EmailMessage
from typing import Any, Self

from aiosmtpd.controller import Controller


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Inbox:
    def __init__(self) -> None:
        self.mail: list[EmailMessage] = []
        self.refusing = False
        self.busy_for = 0
        """How many more messages it asks to be sent later."""
        self._server = Controller(self, hostname="127.0.0.1", port=free_port(), server_hostname="localhost")

    def __enter__(self) -> Self:
        self._server.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._server.stop()

    @property
    def connection(self) -> str:
        """As the URI of an Airflow connection."""
        options = "disable_ssl=true&disable_tls=true&from_email=contracts%40example.com"
        return f"smtp://127.0.0.1:{self._server.port}?{options}"

    async def handle_DATA(self, _server: Any, _session: Any, envelope: Any) -> str:  # noqa: N802 - aiosmtpd's name
        if self.refusing:
            return "554 Refused"
        if self.busy_for:
            self.busy_for -= 1
            return "451 Try again later"
        self.mail.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


def html_of(mail: EmailMessage) -> str:
    return mail.get_body(("html",)).get_content()
