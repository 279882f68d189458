"""Past defects with their remedies, and the search for the cases that are most like a finding."""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import Connection, Engine, func, select

from gridpatrol.findings import Finding
from gridpatrol.imaging.frame import Array
from gridpatrol.storage.database import Row, put, rows
from gridpatrol.storage.schema import cases, identity

SHOWN_COLUMNS = ("type", "asset", "symptom", "remedy", "opinion", "notes", "alert")
MAX_SEARCHED = 50_000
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
    stamp = tuple(
        connection.execute(select(func.count(), func.max(cases.c.version), func.sum(cases.c.version % 1009))).one()
    )
    if connection.engine not in _INDEXES or _INDEXES[connection.engine].stamp != stamp:
        latest = select(*(cases.c[name] for name in SHOWN_COLUMNS)).order_by(cases.c.version.desc()).limit(MAX_SEARCHED)
        _INDEXES[connection.engine] = _CaseIndex(rows(connection, latest), stamp)
    return _INDEXES[connection.engine].nearest(finding, alert, count)


class _CaseIndex:
    """Which cases hold each word. `stamp` tells when the table has changed."""

    def __init__(self, known: Sequence[Row], stamp: tuple[Any, ...]) -> None:
        self._cases, self.stamp = known, stamp
        holders = defaultdict(list)
        for number, case in enumerate(known):
            for stem in _stems(f"{case['type'] or ''} {case['symptom']}"):
                holders[stem].append(number)
            for column in ("type", "asset", "alert"):
                holders[f"{column} {case[column]}"].append(number)
        self._holders = {word: np.array(numbers) for word, numbers in holders.items()}
        self._weights = {
            word: math.log(1 + len(known) / len(holders[word])) ** 2 for word in holders if " " not in word
        }
        self._own_weights = self._weigh(self._weights)

    def _weigh(self, stems: Iterable[str]) -> Array:
        """For each case, the weight of those of the stems that it holds."""
        totals = np.zeros(len(self._cases))
        for stem in stems:
            totals[self._holders[stem]] += self._weights[stem]
        return totals

    def nearest(self, finding: Finding, alert: str, count: int) -> list[dict[str, Any]]:
        wanted = _stems(f"{symptom(finding)} {finding.details.KEYWORDS or finding.kind}") & self._weights.keys()
        scale = np.sqrt(self._own_weights * sum(self._weights[stem] for stem in wanted))
        scores = self._weigh(wanted) / np.where(scale, scale, 1)
        bonuses = ("type", finding.label, SAME_TYPE), ("asset", finding.asset, SAME_ASSET), ("alert", alert, -np.inf)
        for column, value, bonus in bonuses:
            if value and f"{column} {value}" in self._holders:
                scores[self._holders[f"{column} {value}"]] += bonus
        best = np.argsort(-scores, kind="stable")[:count]
        return [dict(self._cases[number]) for number in best if scores[number] >= MIN_SCORE]


_INDEXES: WeakKeyDictionary[Engine, _CaseIndex] = WeakKeyDictionary()


@functools.lru_cache(2 * MAX_SEARCHED)
def _stems(text: str) -> frozenset[str]:
    return frozenset(
        word[:STEM_LENGTH] for word in re.findall(r"[^\W\d_]{3,}", text.casefold()) if word not in STOP_WORDS
    )
