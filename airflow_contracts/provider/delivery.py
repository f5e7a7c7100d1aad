"""Hands a message to a channel, through Airflow's own hooks and connections."""

import copy
import logging
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowNotFoundException
from airflow.sdk.log import mask_secret

from airflow_contracts.alerts import payloads
from airflow_contracts.alerts.dispatch import DeliveryError
from airflow_contracts.alerts.message import Message
from airflow_contracts.alerts.teams import Route
from airflow_contracts.provider.base import Notifier
from airflow_contracts.provider.retries import confirm, with_retries

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 30
_PAGERDUTY = "https://events.pagerduty.com"


def _email(address: str, message: Message, _incident: str) -> None:
    from airflow.providers.smtp.hooks.smtp import SmtpHook

    with SmtpHook() as smtp:
        smtp.send_email_smtp(to=[address], subject=message.subject, html_content=message.html)


def _slack(conn_id: str, message: Message, _incident: str) -> None:
    from airflow.providers.slack.hooks.slack_webhook import SlackWebhookHook

    # The hook's own send hides the status and Retry-After.
    client = SlackWebhookHook(slack_webhook_conn_id=conn_id, retry_handlers=[]).client
    response = client.send_dict(payloads.slack_payload(message))
    confirm(response.status_code, response.headers)


def _pagerduty(conn_id: str, message: Message, incident: str) -> None:
    """Posts directly, since the hook's client knows only the US address and retries for ever after a 429."""
    import requests
    from airflow.providers.pagerduty.hooks.pagerduty_events import PagerdutyEventsHook, prepare_event_data

    hook = PagerdutyEventsHook(pagerduty_events_conn_id=conn_id)
    event = payloads.pagerduty_event(message, incident)
    connection = hook.get_connection(conn_id)
    host = connection.host or _PAGERDUTY
    address = host if "://" in host else f"{connection.schema or 'https'}://{host}"
    url = address.rstrip("/") + (f":{connection.port}" if connection.port else "") + "/v2/enqueue"
    body = {"routing_key": hook.integration_key, **prepare_event_data(**event, action_key_name="event_action")}
    response = requests.post(url, json=body, timeout=_TIMEOUT_SECONDS, allow_redirects=False)
    confirm(response.status_code, response.headers)


def _webhook(conn_id: str, message: Message, incident: str) -> None:
    from airflow.providers.http.hooks.http import HttpHook

    # Such a URL is often its own secret, and a failure to connect quotes its path.
    url = urlsplit(HttpHook.get_connection(conn_id).host or "")
    secret = url._replace(scheme="", netloc="").geturl()
    if len(secret) > 1:
        mask_secret(secret)
    # A redirect would turn the POST into a GET, whose success means nothing.
    options = {"timeout": _TIMEOUT_SECONDS, "allow_redirects": False, "check_response": False}
    response = HttpHook("POST", conn_id).run(json=payloads.webhook_payload(message, incident), extra_options=options)
    confirm(response.status_code, response.headers)


_CHANNELS: dict[str, Callable[[str, Message, str], None]] = {
    "email": _email,
    "slack": _slack,
    "pagerduty": _pagerduty,
    "webhook": _webhook,
}


class Channels:
    def __init__(self, notifiers: Sequence[Notifier], context: Context) -> None:
        names = (getattr(notifier, "__name__", type(notifier).__name__) for notifier in notifiers)
        routes = (Route("notifier", f"{number}, {name}") for number, name in enumerate(names, 1))
        self.notifiers = dict(zip(routes, notifiers, strict=True))
        self._context = context

    def send(self, route: Route, message: Message, incident: str) -> None:
        try:
            if route in self.notifiers:
                # A notifier renders its templates in place, and would otherwise repeat its first message for ever.
                context: Any = {**self._context, "alert": message}
                with_retries(lambda: copy.copy(self.notifiers[route])(context))
            else:
                with_retries(lambda: _CHANNELS[route.channel](route.target, message, incident))
        except DeliveryError:
            raise
        except Exception as error:
            log.warning("Could not deliver to %s.", route, exc_info=True)
            raise DeliveryError(_cause(route, error)) from None


def _cause(route: Route, error: Exception) -> str:
    """The error's own text may hold a secret URL. It goes only to the log, where Airflow masks secrets."""
    if isinstance(error, ModuleNotFoundError) and route.channel not in ("email", "notifier"):
        return f"install the extra, as in: pip install 'airflow-contracts[{route.channel}]'"
    if route.channel != "notifier" and any(isinstance(e, AirflowNotFoundException) for e in (error, error.__context__)):
        return f'create the connection "{"smtp_default" if route.channel == "email" else route.target}"'
    return f"{type(error).__name__}, see the task's log"
