"""The kinds of receiver that a delivery file can list: webhook, MQTT and Apprise.

Their error messages never include an address or a secret, because errors are logged and stored.
"""

import base64
import binascii
import hmac
import json
import logging
import time
from abc import abstractmethod
from typing import Annotated, Any, Protocol
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, FilePath, SecretStr, field_validator

from gridpatrol.alerts.delivery import wording
from gridpatrol.alerts.listing import Notice
from gridpatrol.findings import SEVERITY, Grade
from gridpatrol.network import is_loopback
from gridpatrol.resources import Strict

TIMEOUT_SECONDS = 10
KEY_PREFIX = "whsec_"


class DeliveryError(Exception):
    """The receiver has not taken the message."""


class Channel(Protocol):
    def wants(self, notice: Notice) -> bool: ...

    def send(self, notice: Notice) -> None:
        """Send the notice. Returns once the receiver has accepted it, and raises an error otherwise."""


class Receiver(Strict):
    model_config = ConfigDict(hide_input_in_errors=True, coerce_numbers_to_str=True)

    name: str | None = Field(None, description="names it in the outbox and in /diagnostics; by default its number")
    min_grade: Grade = Field("unknown", description="the lowest grade to send: unknown, general, serious or critical")
    provisional: bool = Field(True, description="false holds provisional alerts back until confirmed, unless critical")

    def wants(self, notice: Notice) -> bool:
        alert = notice.alert
        # A provisional alert that has a deadline also has a firm finding of a lower grade, so it is not held back.
        held = alert.provisional and not (self.provisional or alert.grade == "critical" or alert.deadline)
        return SEVERITY[alert.grade] >= SEVERITY[self.min_grade] and not held

    @abstractmethod
    def send(self, notice: Notice) -> None: ...


def _payload(notice: Notice) -> bytes:
    return json.dumps(notice.record(), ensure_ascii=False).encode()


class Webhook(Receiver):
    """Sends each notice as an HTTP POST, signed according to the Standard Webhooks specification."""

    url: SecretStr = Field(description="where to POST each message")
    secret: Annotated[SecretStr, Field(min_length=16, description="the signing key: text, or whsec_ and base64")]

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: SecretStr) -> SecretStr:
        if not url.get_secret_value().lower().startswith(("http://", "https://")):
            raise ValueError("it must begin with https:// or http://")
        if not urlsplit(url.get_secret_value()).hostname:
            raise ValueError("it names no host")
        return url

    @field_validator("secret")
    @classmethod
    def _is_a_key(cls, secret: SecretStr) -> SecretStr:
        try:
            _key(secret)
        except binascii.Error:
            raise ValueError(f"what follows {KEY_PREFIX} must be base64") from None
        return secret

    def send(self, notice: Notice) -> None:
        import requests

        payload, now = _payload(notice), str(int(time.time()))
        digest = hmac.digest(_key(self.secret), f"{notice.id}.{now}.".encode() + payload, "sha256")
        headers = {
            "content-type": "application/json",
            "webhook-id": notice.id,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
        }
        logging.getLogger("urllib3").setLevel(logging.CRITICAL)
        try:
            url = self.url.get_secret_value()
            with requests.post(
                url, payload, headers=headers, timeout=TIMEOUT_SECONDS, allow_redirects=False, stream=True
            ) as reply:
                status = reply.status_code
        except requests.RequestException as error:
            raise DeliveryError(f"the receiver cannot be reached ({type(error).__name__})") from None
        if not 200 <= status < 300:
            raise DeliveryError(f"the receiver answered with status {status}")


def _key(secret: SecretStr) -> bytes:
    text = secret.get_secret_value()
    return base64.b64decode(text[len(KEY_PREFIX) :], validate=True) if text.startswith(KEY_PREFIX) else text.encode()


class Mqtt(Receiver):
    host: str = Field(pattern=r"^[^/@\s]+$", description="the broker's name or address")
    port: int | None = Field(None, gt=0, lt=65536, description="by default 1883, or 8883 with TLS")
    topic: str = Field("gridpatrol/alerts", pattern=r"^[^#+]+$", description="messages go to TOPIC/ALERT_ID, at QoS 1")
    username: str | None = Field(None, description="for the broker")
    password: SecretStr | None = Field(None, description="for the broker")
    tls: bool | None = Field(
        None, description="encrypt, and check the broker's certificate; by default, unless it is on this computer"
    )
    ca: FilePath | None = Field(
        None, description="a certificate authority's file, in place of the system's; implies tls"
    )

    @property
    def is_secure(self) -> bool:
        return self.ca is not None or (not is_loopback(self.host) if self.tls is None else self.tls)

    def send(self, notice: Notice) -> None:
        from paho.mqtt import client as mqtt
        from paho.mqtt.enums import CallbackAPIVersion

        # MQTT 5 is required: with older versions, a broker acknowledges even a message that its access list drops.
        client = mqtt.Client(CallbackAPIVersion.VERSION2, protocol=mqtt.MQTTv5, reconnect_on_failure=False)
        client.connect_timeout = TIMEOUT_SECONDS
        answers: list[Any] = []

        def on_connect(_client: Any, _data: Any, _flags: Any, code: Any, _properties: Any) -> None:
            if code.is_failure:
                answers.append(code)
            else:
                client.publish(f"{self.topic}/{notice.alert.id}", _payload(notice), qos=1)

        client.on_connect = on_connect
        client.on_publish = lambda _client, _data, _number, code, _properties: answers.append(code)
        client.username_pw_set(self.username, self.password.get_secret_value() if self.password else None)
        secure = self.is_secure
        try:
            if secure:
                client.tls_set(str(self.ca) if self.ca else None)
            client.connect(self.host, self.port or (8883 if secure else 1883))
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while not answers and time.monotonic() < deadline and client.loop(0.2) == mqtt.MQTT_ERR_SUCCESS:
                pass
            client.disconnect()
        except OSError as error:
            hint = "; if it has no TLS and a VPN encrypts, set 'tls: false'" if secure and self.tls is None else ""
            cause = error.strerror or type(error).__name__
            raise DeliveryError(f"the broker cannot be reached ({cause}){hint}") from None
        if not answers or answers[0].is_failure:
            raise DeliveryError(f"the broker has not taken the message ({answers[0] if answers else 'no answer'})")


class Notify(Receiver):
    """Sends mail and chat messages through the Apprise library."""

    url: SecretStr = Field(description="an Apprise URL, such as mailtos://... or msteams://...")
    picture: bool = Field(True, description="attach the annotated picture, where the service can take one")

    @field_validator("url")
    @classmethod
    def _is_known(cls, url: SecretStr) -> SecretStr:
        if not _apprise(url):
            raise ValueError("Apprise does not know this service, or the address lacks a part")
        return url

    def send(self, notice: Notice) -> None:
        alert, sender = notice.alert, _apprise(self.url)
        shown = self.picture and notice.event in wording.OPENINGS and sender[0].attachment_support
        picture = notice.picture if shown else None
        tone = "success" if alert.closed else "failure" if alert.grade == "critical" else "warning"
        attach = str(picture) if picture and picture.is_file() else None
        if not sender.notify(wording.body(notice), wording.title(notice), tone, body_format="text", attach=attach):
            raise DeliveryError("the service has not taken the message: check its address and login")


def _apprise(url: SecretStr) -> Any:
    import apprise

    # Apprise's log is turned off because its messages can include the URL, which holds credentials.
    logging.getLogger("apprise").disabled = True
    asset = apprise.AppriseAsset(app_id="gridpatrol", app_desc="gridpatrol", async_mode=False, image_url_mask="")
    sender = apprise.Apprise(asset=asset)
    sender.add([url.get_secret_value()])
    return sender
