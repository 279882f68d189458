"""Warns of a steady rise before it reaches a limit."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection, select

from gridpatrol.findings import NO_BOX, Finding, TrendDetails
from gridpatrol.storage.database import Row
from gridpatrol.storage.schema import readings

WINDOW = timedelta(days=45)
MIN_DAYS = 7
MIN_STEADINESS = 0.6
"""Kendall's tau: 0.6 means that in four of five pairs of days, the later one is higher."""
MAX_CHANCE = 0.001
"""The largest p-value of Kendall's test that counts as a trend. Over few days it is stricter than MIN_STEADINESS."""
MIN_SHARE = 0.05
"""The smallest rise that counts, as a share of the margin below the limit at the start of the series."""
HORIZON_DAYS = 90


@dataclass(frozen=True)
class Trend:
    per_day: float
    days: int
    days_left: float


def steady_rise(days: Sequence[float], values: Sequence[float], room: float) -> Trend | None:
    """The trend of daily values, if they rise steadily and would reach the limit within HORIZON_DAYS.

    `room` is how far the last value is below its limit. The slope is the Theil-Sen estimate, which resists outliers.
    """
    if len(days) < MIN_DAYS or room <= 0:
        return None
    # SciPy is slow to load, and most robots' series are too short to need it.
    from scipy import stats

    slope, span = float(stats.theilslopes(values, days).slope), days[-1] - days[0]
    steadiness = stats.kendalltau(days, values, alternative="greater")
    if not (steadiness.statistic >= MIN_STEADINESS and steadiness.pvalue <= MAX_CHANCE):
        return None
    if slope * span < MIN_SHARE * (room + slope * span):
        return None
    return Trend(slope, round(span), room / slope) if room / slope <= HORIZON_DAYS else None


def warning(connection: Connection, latest: Row) -> Finding | None:
    """A finding if the series that ends with this reading is rising towards its limit.

    The air temperature is subtracted first, so that a spell of warm weather is not taken for a trend.
    """
    if latest["limit"] is None or latest["screened"]:
        return None
    query = select(readings.c.at, readings.c.value, readings.c.air).where(
        readings.c.asset == latest["asset"],
        readings.c.series == latest["series"],
        readings.c.at.between(latest["at"] - WINDOW, latest["at"]),
        readings.c.screened.is_(None),
    )
    by_day = defaultdict(list)
    for at, value, air in connection.execute(query):
        by_day[at.toordinal()].append(value - (air or 0))
    days = sorted(by_day)
    trend = steady_rise(days, [statistics.median(by_day[day]) for day in days], latest["limit"] - latest["value"])
    if trend is None:
        return None
    unit = f" {latest['unit']}" if latest["unit"] else ""
    step = " K" if unit == " °C" else unit
    return Finding(
        kind="trend",
        label=latest["quantity"],
        asset=latest["asset"],
        phase=latest["phase"],
        part=latest["part"] or latest["quantity"],
        grade="general",
        provisional=True,
        box=NO_BOX,
        rule="trend",
        details=TrendDetails(),
        reason=f"it has risen by {trend.per_day:.2g}{step} a day for {trend.days} days, and would reach "
        f"{latest['limit']:g}{unit} by about {latest['at'] + timedelta(trend.days_left):%Y-%m-%d}",
        advice="Check whether the load explains the rise. If not, plan a repair before the limit is reached.",
    )
