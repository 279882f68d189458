import base64
import hashlib
import hmac
import json
import logging
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from making import bay_folder, finding, seen, wait_for
from sqlalchemy import select

from gridpatrol.alerts import lifecycle, listing
from gridpatrol.alerts.delivery.round import deliver_once
from gridpatrol.alerts.delivery.settings import Delivery, load_delivery
from gridpatrol.errors import UsageError
from gridpatrol.recording.live import RecordWriter
from gridpatrol.recording.recorder import Recorder
from gridpatrol.storage import evidence, schema
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.database import Records
from gridpatrol.storage.settings import RetentionSettings


def raise_alerts(records, *findings, **how):
    return Recorder(records, "r1", **how).add(seen(*findings), utc_now())


def deliver(records, **receivers):
    return deliver_once(records, Delivery.model_validate(receivers), "r1", utc_now())


def test_a_webhook_is_signed_and_retried_under_one_id(records, webhook, caplog):
    caplog.set_level(logging.DEBUG)
    raise_alerts(records, finding(asset="CT-101"))
    key = b"0123456789abcdef01234567"
    entry = webhook.entry | {"secret": "whsec_" + base64.b64encode(key).decode()}
    faults = []
    for webhook.status in (500, 302, 200, 200):
        faults += deliver(records, webhooks=[entry])
    assert faults == [f"webhook 1: the receiver answered with status {status}; 1 waiting" for status in (500, 302)]
    assert (len(webhook.requests), len({headers["webhook-id"] for headers, _ in webhook.requests})) == (3, 1)
    headers, body = webhook.requests[-1]
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    assert (
        headers["webhook-signature"]
        == "v1," + base64.b64encode(hmac.new(key, signed, hashlib.sha256).digest()).decode()
    )
    assert (json.loads(body)["event"], json.loads(body)["alert"]["asset"]) == ("raised", "CT-101")
    assert "hunter2" not in caplog.text


def test_mqtt_waits_for_a_broker_that_takes_the_message(records, broker):
    name = raise_alerts(records, finding()).alerts[0]
    assert "cannot be reached" in deliver(records, mqtt=[broker.entry])[0]
    broker.start()
    for wrong in ({"password": "wrong"}, {"topic": "forbidden"}):
        assert "Not authorized" in deliver(records, mqtt=[broker.entry | wrong])[0]
    assert deliver(records, mqtt=[broker.entry]) == []
    ((topic, notice),) = wait_for(lambda: broker.heard)
    assert (topic, notice["alert"]["grade"]) == (f"gridpatrol/alerts/{name}", "critical")


def test_mail_says_what_to_do_by_when_and_shows_the_picture(tmp_path, mailbox):
    records = Records.open(tmp_path)
    raise_alerts(records, finding(asset="<b>Süd</b>", phase="B"))
    assert deliver(records, notify=[{"url": mailbox.url}]) == []
    (mail,) = mailbox
    assert mail["subject"] == "critical: <b>Süd</b> phase B, connector at 118.0 °C"
    assert "To do: Repair it. Repair by 20" in mail.get_body(["plain"]).get_content()
    assert [part.get_content_type() for part in mail.iter_attachments()] == ["image/jpeg"]


def test_a_receiver_may_wait_for_confirmation_but_not_of_a_critical_fault(records, webhook):
    found = [finding(grade, grade, provisional=True) for grade in ("general", "serious", "critical")]
    names = raise_alerts(records, *found).alerts
    entry = webhook.entry | {"provisional": False, "min_grade": "serious"}
    deliver(records, webhooks=[entry])
    with records.writing() as connection:
        for name in names[:2]:
            lifecycle.act(connection, name, "confirmed", "Shift B")
    deliver(records, webhooks=[entry])
    assert [(n["event"], n["alert"]["grade"]) for n in webhook.taken] == [
        ("raised", "critical"),
        ("confirmed", "serious"),
    ]


def test_a_refused_message_does_not_block_the_others(records, webhook):
    webhook.refused = {"poison"}
    raise_alerts(records, finding("general", "mild"), finding("serious", "grave"), finding("critical", "poison"))
    for _ in range(2):
        deliver(records, webhooks=[webhook.entry])
    assert [notice["alert"]["asset"] for notice in webhook.taken] == ["grave", "mild"]


def test_what_only_a_replay_saw_is_sent_when_the_robot_sees_it_too(records, webhook):
    raise_alerts(records, finding(deadline_hours=1e-9), quiet=True)
    deliver(records, webhooks=[webhook.entry])
    assert webhook.taken == []
    raise_alerts(records, finding())
    deliver(records, webhooks=[webhook.entry])
    assert [notice["event"] for notice in webhook.taken] == ["raised", "overdue"]


def test_inspect_and_sync_deliver_only_what_was_asked_for(command, tmp_path, webhook, monkeypatch):
    monkeypatch.setenv("HOOK", webhook.url)
    (tmp_path / "d.yaml").write_text("webhooks:\n  - url: ${HOOK}\n    secret: a$ecret-of-some-length\n")
    words = "inspect", bay_folder(tmp_path / "bays", [118]), "--camera", "centikelvin", "--output"
    command(*words, tmp_path / "quiet")
    assert command("sync", tmp_path / "quiet", "--delivery", tmp_path / "d.yaml")[0] == 0
    assert webhook.requests == []
    webhook.status = 503
    assert "not delivered yet" in command(*words, tmp_path / "loud", "--delivery", tmp_path / "d.yaml")[2]
    webhook.status = 200
    assert command("sync", tmp_path / "loud", "--delivery", tmp_path / "d.yaml", "--prune")[0] == 0
    assert len(webhook.taken) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("webhooks: [{url: 'hunter2', secret: hunter2-hunter2-hunter2}]", "https://"),
        ("webhooks: [{url: 'https://example.org', secret: hunter2}]", "at least 16"),
        ("notify: [{url: 'nonesuch://a:hunter2@example.org'}]", "does not know"),
        ("mqtt:\n  - password: *hunter2", "line 2"),
        ("central: mysql://a:hunter2@example.org/x", "postgresql://"),
        ("central: ${NOT_SET_ANYWHERE}", "NOT_SET_ANYWHERE"),
    ],
)
def test_a_wrong_delivery_file_names_the_cause_and_no_secret(tmp_path, content, cause, caplog):
    (tmp_path / "d.yaml").write_text(content)
    with pytest.raises(UsageError, match=cause) as raised:
        load_delivery(tmp_path / "d.yaml")
    assert "hunter2" not in str(raised.value) + caplog.text


def test_a_receiver_that_hangs_stalls_neither_the_chain_nor_the_others(tmp_path, webhook, broker):
    webhook.status = None
    broker.start()
    delivery = Delivery.model_validate({"webhooks": [webhook.entry], "mqtt": [broker.entry]})
    with closing(RecordWriter(tmp_path / "out", "r1", delivery, RetentionSettings())) as writer:
        writer.start()
        for number in range(5):
            writer.record(lambda recorder, name=f"A{number}": recorder.add(seen(finding(asset=name)), utc_now()))
            wait_for(lambda: webhook.requests)
        wait_for(lambda: len(broker.heard) == 5)
        assert webhook.taken == []
        webhook.status = 200
        webhook.released.set()
        wait_for(lambda: len(webhook.taken) == 5 and not writer.faults)


def test_a_hundred_kills_lose_and_double_nothing(tmp_path, webhook):
    script = Path(__file__).with_name("killed_robot.py")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([sys.executable, script, tmp_path, json.dumps(webhook.entry), "100"], check=True, env=environment)
    published = {notice["alert"]["id"] for notice in webhook.taken}
    records = Records.open(tmp_path)
    assert deliver(records, webhooks=[webhook.entry]) == []
    with records.reading() as connection:
        assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
        kept = listing.listed(connection)
        proofs = [evidence.load(records, connection, alert.evidence) for alert in kept]
    assert len(published) > 20
    assert published <= {alert.id for alert in kept}
    assert set(Counter(alert.source for alert in kept).values()) == {1}
    assert all(len(proof["raw"]) + len(proof["picture"]) == proof["size"] for proof in proofs)
    messages = {(notice["id"], notice["alert"]["id"]) for notice in webhook.taken}
    assert messages == {(event["id"], event["alert"]) for event in records.rows(select(schema.events))}
    assert len(messages) == len(kept)


def test_a_receiver_that_is_given_a_name_gets_its_backlog(records, webhook):
    raise_alerts(records, finding())
    webhook.status = 503
    deliver(records, webhooks=[webhook.entry])
    webhook.status = 200
    assert deliver(records, webhooks=[webhook.entry | {"name": "work orders"}]) == []
    assert (len(webhook.taken), records.rows(select(schema.outbox))) == (1, [])


def test_two_rounds_at_once_send_each_message_once(records, place, webhook):
    raise_alerts(records, *(finding(asset=f"A{number}") for number in range(20)))

    def round_of_its_own(_):
        with closing(Records.open(place)) as opened:
            return deliver(opened, webhooks=[webhook.entry])

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(round_of_its_own, "12")) == [[], []]
    assert len(webhook.taken) == 20


def test_a_password_from_the_environment_may_hold_any_character(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSWORD", "p@ss/w#rd:?")
    (tmp_path / "d.yaml").write_text(
        "notify: [{url: 'json://robot:${PASSWORD}@127.0.0.1/x'}]\nmqtt: [{host: 127.0.0.1, password: '${PASSWORD}'}]"
    )
    delivery = load_delivery(tmp_path / "d.yaml")
    address = urlsplit(delivery.notify[0].url.get_secret_value())
    assert (address.hostname, unquote(address.password)) == ("127.0.0.1", "p@ss/w#rd:?")
    assert delivery.mqtt[0].password.get_secret_value() == "p@ss/w#rd:?"


@pytest.mark.parametrize(
    ("entry", "secure"),
    [({"host": "broker.example"}, True), ({"host": "broker.example", "tls": False}, False), ({"host": "::1"}, False)],
)
def test_mqtt_is_encrypted_beyond_this_computer_unless_the_file_says_no(entry, secure):
    assert Delivery(mqtt=[entry]).mqtt[0].is_secure == secure
