"""The delivery file: where alerts go, and the central database. It is the only place for secrets."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import ConfigDict, Field, SecretStr, field_validator

from gridpatrol.alerts.delivery.channels import Channel, Mqtt, Notify, Webhook
from gridpatrol.errors import UsageError
from gridpatrol.resources import Strict, read_yaml, validate
from gridpatrol.storage.database import postgresql_url

VARIABLE = re.compile(r"\$\{(\w+)\}")


class Delivery(Strict):
    model_config = ConfigDict(hide_input_in_errors=True)

    central: SecretStr | None = Field(None, description="the fleet's database: postgresql://USER:PASSWORD@HOST/NAME")
    sync_every: float = Field(30, gt=0, description="seconds between attempts to catch it up")
    mqtt: list[Mqtt] = []
    webhooks: list[Webhook] = []
    notify: list[Notify] = []

    @field_validator("central")
    @classmethod
    def _is_postgresql(cls, url: SecretStr | None) -> SecretStr | None:
        if url:
            postgresql_url(url.get_secret_value())
        return url

    def channels(self) -> dict[str, Channel]:
        """All receivers, by channel name.

        The outbox stores messages under this name and not under the address, so a receiver whose address is corrected
        still gets its backlog.
        """
        named: dict[str, Channel] = {}
        for kind, receivers in (("mqtt", self.mqtt), ("webhook", self.webhooks), ("notify", self.notify)):
            for number, receiver in enumerate(receivers, 1):
                name = f"{kind} {receiver.name or number}"
                if name in named:
                    raise UsageError(f"two receivers are named '{name}'")
                named[name] = receiver
        return named


def load_delivery(path: str | Path | None) -> Delivery:
    if not path:
        return Delivery()
    if "://" in str(path):
        raise UsageError("delivery takes the name of a file, which keeps addresses and secrets out of sight")
    path = Path(path).expanduser()
    try:
        delivery = validate(Delivery, _expanded(read_yaml(path, secret=True)), path)
    except KeyError as error:
        raise UsageError(f"{path} needs the environment variable {error.args[0]}") from None
    delivery.channels()
    return delivery


def _expanded(content: Any) -> Any:
    """The content with each ${NAME} replaced by that variable of the environment."""
    if isinstance(content, dict):
        return {key: _expanded(value) for key, value in content.items()}
    if isinstance(content, list):
        return [_expanded(value) for value in content]
    return VARIABLE.sub(_value, content) if isinstance(content, str) else content


def _value(variable: re.Match[str]) -> str:
    """In a URL's user name or password, characters such as @, / and # must be escaped.

    An escape that the value already holds, such as %40, is kept.
    """
    value, text = os.environ[variable[1]], variable.string
    login = re.match(r"[\w+.-]+://([^/?#]*)@", text)
    if not (login and login.start(1) <= variable.start() < login.end(1)):
        return value
    # One variable may hold the whole login, with the colon between its user and password.
    return quote(value, safe="%" if ":" in login[1] else "%:")
