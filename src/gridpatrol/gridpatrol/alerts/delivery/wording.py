"""The text of a notice, for mail, chat and the log."""

from datetime import datetime
from typing import Any

from gridpatrol.alerts.listing import Notice
from gridpatrol.storage.alert_log import Alert

OPENINGS = {"raised": "", "identified": "Identified: ", "escalated": "Worse: ", "overdue": "Overdue: "}
NO_DEADLINE = "Repair at the next planned maintenance."


def local(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M %Z}"


def title(notice: Notice) -> str:
    finding = notice.alert.finding
    opening = OPENINGS.get(notice.event, f"{notice.event.capitalize()}: ")
    reading = f" at {finding.headline}" if finding.headline else ""
    grade = f"{finding.grade} (provisional)" if finding.provisional else finding.grade
    return " ".join(f"{opening}{grade}: {finding.title}{reading}".split())


def due(alert: Alert) -> str:
    if alert.closed:
        return f"The alert is {alert.state}."
    repair = f"Repair by {local(alert.deadline)}." if alert.deadline else ""
    if alert.provisional:
        return f"It is provisional: check it, and confirm or dismiss it. {repair}".strip()
    return repair or ("" if alert.kind == "robot" or alert.grade == "unknown" else NO_DEADLINE)


def case_line(case: dict[str, Any]) -> str:
    return " | ".join(case[name] for name in ("symptom", "remedy", "opinion", "notes") if case[name])


def body(notice: Notice) -> str:
    alert, finding = notice.alert, notice.alert.finding
    done = f"{notice.event.capitalize()} by {notice.by}, {local(notice.at)}"
    lines = [
        f"{done}: {notice.note}" if notice.note else f"{done}.",
        f"Why: {'; '.join([finding.reason, *finding.notes])}.",
        f"To do: {finding.advice} {due(alert)}".strip(),
        f"Seen: {alert.point or alert.source}",
        *(f"A like case: {case_line(case)}" for case in notice.cases),
        f"Alert {alert.id}, message {notice.id}",
    ]
    return "\n".join(lines)
