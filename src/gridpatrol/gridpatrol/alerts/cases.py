"""Past defects with their remedies, and the search for the cases that are most like a finding."""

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

SHOWN_COLUMNS = ("type", "asset", "symptom", "remedy", "opinion", "notes", "alert")
MAX_SEARCHED = 5000
STEM_LENGTH = 5
STOP_WORDS = {"and", "the", "with", "for", "its", "was", "than", "from"}
SAME_TYPE, SAME_ASSET, MIN_SCORE = 0.3, 0.2, 0.1


def symptom(finding: Finding) -> str:
    cause = f"{finding.details.cause} of " if finding.details.cause else ""
    return f"{cause}{finding.subject}, {finding.grade}: {finding.reason}"


def learn(connection: Connection, alert: str, finding: Finding, why: str, repaired: bool) -> None:
    """Store a closed alert as a case. `why` is the remedy, or the reason for dismissing the alert."""
    case = {"id": identity(alert), "type": finding.label, "asset": finding.asset, "symptom": symptom(finding)}
    outcome = {"remedy": why} if repaired else {"opinion": f"Dismissed: {why}"}
    put(connection, cases, [case | outcome | {"alert": alert}])


def nearest(connection: Connection, finding: Finding, alert: str = "", count: int = 3) -> list[dict[str, Any]]:
    """The past cases that are most like the finding, best first. The case made from `alert` itself is left out.

    Cases are scored by the words that their symptom shares with the finding's, and rare words weigh most. A case of the
    same type of part, or of the same asset, gets a bonus.
    """
    others = select(*(cases.c[name] for name in SHOWN_COLUMNS)).where(
        or_(cases.c.alert.is_(None), cases.c.alert != alert)
    )
    candidates = rows(connection, others.order_by(cases.c.type.is_distinct_from(finding.label)).limit(MAX_SEARCHED))
    described = [_stems(f"{case['type'] or ''} {case['symptom']}") for case in candidates]
    uses = Counter(stem for stems in described for stem in stems)
    weights = {stem: math.log(1 + len(candidates) / used) ** 2 for stem, used in uses.items()}
    wanted = _stems(f"{symptom(finding)} {finding.details.KEYWORDS or finding.kind}") & weights.keys()

    def weight(stems: Iterable[str]) -> float:
        return sum(weights[stem] for stem in stems)

    def score(number: int) -> float:
        shared, own = weight(described[number] & wanted), weight(described[number])
        same_asset = finding.asset is not None and candidates[number]["asset"] == finding.asset
        bonus: float = SAME_TYPE * (candidates[number]["type"] == finding.label) + SAME_ASSET * same_asset
        return shared / (math.sqrt(own * weight(wanted)) or 1) + bonus

    ranked = sorted(((score(number), number) for number in range(len(candidates))), reverse=True)
    return [dict(candidates[number]) for value, number in ranked[:count] if value >= MIN_SCORE]


@functools.lru_cache(2 * MAX_SEARCHED)
def _stems(text: str) -> frozenset[str]:
    return frozenset(
        word[:STEM_LENGTH] for word in re.findall(r"[^\W\d_]{3,}", text.casefold()) if word not in STOP_WORDS
    )
