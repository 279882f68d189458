import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridpatrol.errors import UsageError
from gridpatrol.findings import SEVERITY
from gridpatrol.inspectors.settings import Conditions
from gridpatrol.inspectors.thermal.grading import Reading, grade
from gridpatrol.inspectors.thermal.rules import load_rules

RULES = {name: load_rules(name) for name in ("dlt664", "dlt664-2016", "neta")}
DEFAULT = RULES["dlt664"]
celsius = st.floats(-60, 400)
cases = st.tuples(st.sampled_from(list(RULES.values())), st.sampled_from(list(DEFAULT.parts)), st.booleans())


def said(verdict):
    return verdict.grade + "?" * verdict.provisional


@pytest.mark.parametrize(
    ("part", "t0", "t2", "t1", "paper", "edition_2016"),
    [
        ("connector", 20, 22, 62, "critical", "serious"),
        ("circuit_breaker", 20, 22, 62, "critical", "critical"),
        ("connector", 20, 30, 40, "general", "general"),
        ("connector", 20, 21, 30, "general?", "general?"),
        ("connector", 20, 20.1, 23, "normal", "normal"),
        ("connector", 30, 115, 115, "critical", "critical"),
        ("circuit_breaker", 45, 50, 58, "serious", "serious"),
        ("connector", 20, 80, 80, "serious", "serious"),
        ("connector", 20, 110, 110, "serious", "serious"),
        ("connector", 20.3, 30.05, 35.3, "general", "general"),
        ("connector", 20, 10, 45, "critical?", "serious?"),
        ("connector", 20, 10, 85, "critical", "critical"),
        ("circuit_breaker", 60, 50, 56, "serious", "serious"),
        ("connector", 20, None, 45, "general?", "general?"),
    ],
)
def test_worked_cases(part, t0, t2, t1, paper, edition_2016):
    reading = Reading(part, t1, t2, t0)
    assert [said(grade(reading, RULES[name])) for name in ("dlt664", "dlt664-2016")] == [paper, edition_2016]


def test_a_part_no_warmer_than_the_air_has_no_delta():
    for rules in RULES.values():
        verdict = grade(Reading("connector", 20, 2, 20), rules)
        assert (verdict.grade, verdict.delta) == ("normal", None)


@pytest.mark.parametrize(
    ("part", "excess", "expected"),
    [
        ("surge_arrester", 0.4, "normal"),
        ("surge_arrester", 0.5, "general?"),
        ("surge_arrester", 1, "serious?"),
        ("bushing", 1.9, "normal"),
        ("coupling_capacitor", 2.5, "general?"),
        ("potential_transformer", 3, "serious?"),
    ],
)
def test_voltage_heating(part, excess, expected):
    assert said(grade(Reading(part, 18 + excess, 18, 20, "voltage"), DEFAULT)) == expected


def test_comprehensive_heating_takes_the_worse_method():
    assert said(grade(Reading("generator", 64, 60, 20, "comprehensive"), DEFAULT)) == "serious?"
    assert said(grade(Reading("insulator", 45, 21, 20, "comprehensive"), DEFAULT)) == "critical"


@pytest.mark.parametrize(
    ("t1", "t2", "expected"),
    [(20.5, 20.5, "normal"), (22, 22, "general?"), (28, 24.5, "general"), (30.5, 30.5, "general"),
     (40.5, 40.5, "serious"), (60.5, 60.5, "critical"), (38, 22.5, "critical")],
)  # fmt: skip
def test_neta_has_no_gaps_between_its_bands(t1, t2, expected):
    assert said(grade(Reading("connector", t1, t2, 20), RULES["neta"])) == expected


@given(cases, celsius, st.floats(0, 100), st.none() | celsius, celsius)
def test_a_hotter_t1_never_lowers_the_grade(case, t1, more, t2, t0):
    rules, part, own_heating = case
    heating = rules.part(part).heating if own_heating else "current"
    cooler, hotter = (grade(Reading(part, t, t2, t0, heating), rules) for t in (t1, t1 + more))
    assert SEVERITY[hotter.grade] >= SEVERITY[cooler.grade]


@given(cases, st.lists(celsius, min_size=3, max_size=3), st.sets(st.integers(0, 2), min_size=1),
       st.sampled_from([math.nan, math.inf, -math.inf]))  # fmt: skip
def test_nothing_is_normal_through_a_missing_number(case, values, broken, junk):
    t1, t2, t0 = (junk if index in broken else value for index, value in enumerate(values))
    assert grade(Reading(case[1], t1, t2, t0), case[0]).grade != "normal"


@given(cases, st.floats(0, 200), st.none() | celsius, celsius, st.sampled_from([None, "sun"]))
def test_a_reading_at_ts_is_firm_and_at_least_serious(case, more, t2, t0, sky):
    rules, part, _ = case
    limits = rules.part(part)
    verdict = grade(Reading(part, limits.ts + more, t2, t0, limits.heating), rules, Conditions(sky=sky))
    assert said(verdict) in ("serious", "critical")


def test_a_clipped_reading_is_never_normal():
    assert grade(Reading("connector", 30, 30, 20, clipped=True), DEFAULT).grade == "unknown"


def test_conditions_qualify_a_finding_and_leave_its_grade():
    reading = Reading("connector", 40, 30, 20)
    verdict = grade(reading, DEFAULT, Conditions(load=25, wind=8))
    assert said(verdict) == "general"
    assert verdict.t1_full_load == pytest.approx(20 + 20 * 4**1.8, abs=0.1)
    assert ["load" in verdict.notes[0], "wind" in verdict.notes[1]] == [True, True]
    assert said(grade(reading, DEFAULT, Conditions(sky="sun"))) == "general?"


def test_a_site_changes_one_figure(tmp_path):
    (tmp_path / "ours.yaml").write_text("extends: dlt664\nparts: {connector: {ts: 50}}\ndeadlines: {serious: 48}")
    verdict = grade(Reading("connector", 52, 52, 20), load_rules(str(tmp_path / "ours.yaml")))
    assert (verdict.grade, verdict.deadline_hours, verdict.reason) == ("serious", 48, "T1 52 °C >= Ts 50 °C")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("parts: {connector: {ts: 200}}", "ts may not be above tc"),
        ("parts: {connector: {tc: .nan}}", "finite"),
        ("current: [{grade: critical, when: [t1 < 5]}]", "not a condition"),
        ("current: [{grade: critical, when: [t3 > 5]}]", "over_peer"),
        ("smal_rise: 3", "smal_rise"),
        ("format: 2", "format"),
        ("parts: [", "line 2"),
    ],
)
def test_a_wrong_rule_file_is_refused(tmp_path, text, cause):
    (tmp_path / "ours.yaml").write_text("extends: dlt664\n" + text)
    with pytest.raises(UsageError, match=cause):
        load_rules(str(tmp_path / "ours.yaml"))


def test_the_grade_command(command):
    case = "--t1", 62, "--t2", 22, "--t0", 20
    result = json.loads(command("grade", "--part", "connector", *case, "--json")[1])
    assert (result["grade"], result["delta"], result["deadline_hours"]) == ("critical", 95.2, 24)
    assert command("grade", "--part", "connector", *case, "--rules", "dlt664-2016")[1].startswith(
        "serious: delta 95.24"
    )
    status, _, errors = command("grade", "--part", "conector", *case)
    assert status == 2
    assert "unknown part 'conector'" in errors
