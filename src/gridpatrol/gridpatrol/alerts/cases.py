"""The fault base: past cases, and the nearest ones to a finding."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, or_, select

from gridpatrol.findings import Finding
from gridpatrol.storage.database import put, rows
from gridpatrol.storage.schema import cases, identity

SHOWN = ("type", "asset", "symptom", "remedy", "opinion", "notes", "alert")
SEARCHED = 5000
STEM = 5
FILLERS = {"and", "the", "with", "for", "its", "was", "than", "from"}
SAME_TYPE, SAME_ASSET, MIN_SCORE = 0.3, 0.2, 0.1


def symptom(finding: Finding) -> str:
    cause = f"{finding.details.cause} of " if finding.details.cause else ""
    return f"{cause}{finding.subject}, {finding.grade}: {finding.reason}"


def learn(connection: Connection, alert: str, finding: Finding, why: str, repaired: bool) -> None:
    case = {"id": identity(alert), "type": finding.label, "asset": finding.asset, "symptom": symptom(finding)}
    outcome = {"remedy": why} if repaired else {"opinion": f"Dismissed: {why}"}
    put(connection, cases, [case | outcome | {"alert": alert}])


def nearest(connection: Connection, finding: Finding, alert: str = "", count: int = 3) -> list[dict[str, Any]]:
    """By the rare words that the symptoms share. A case of the same type of part, or the same asset, counts more."""
    others = select(*(cases.c[name] for name in SHOWN)).where(or_(cases.c.alert.is_(None), cases.c.alert != alert))
    known = rows(connection, others.order_by(cases.c.type.is_distinct_from(finding.label)).limit(SEARCHED))
    described = [_stems(f"{case['type'] or ''} {case['symptom']}") for case in known]
    uses = Counter(stem for stems in described for stem in stems)
    weights = {stem: math.log(1 + len(known) / used) ** 2 for stem, used in uses.items()}
    wanted = _stems(f"{symptom(finding)} {finding.details.KEYWORDS or finding.kind}") & weights.keys()

    def weight(stems: Iterable[str]) -> float:
        return sum(weights[stem] for stem in stems)

    def score(number: int) -> float:
        shared, own = weight(described[number] & wanted), weight(described[number])
        same_asset = finding.asset is not None and known[number]["asset"] == finding.asset
        bonus: float = SAME_TYPE * (known[number]["type"] == finding.label) + SAME_ASSET * same_asset
        return shared / (math.sqrt(own * weight(wanted)) or 1) + bonus

    ranked = sorted(((score(number), number) for number in range(len(known))), reverse=True)
    return [dict(known[number]) for value, number in ranked[:count] if value >= MIN_SCORE]


@functools.lru_cache(2 * SEARCHED)
def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:STEM] for word in re.findall(r"[^\W\d_]{3,}", text.casefold()) if word not in FILLERS)
