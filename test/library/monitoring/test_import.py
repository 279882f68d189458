import json
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import finding, lines
from sqlalchemy import select

from gridpatrol.alerts import cases
from gridpatrol.monitoring.importing import cells
from gridpatrol.reporting.display import templates
from gridpatrol.storage import schema
from gridpatrol.storage.database import add

REGISTER = 'Asset ID,Name,Type,Rated current (A),Voltage\n007,"Wandler Süd, «1»",Current Transformer,1250.5,110 kV\n'
REGISTER += "T2,=1+1,transformer,,\n"
EXPECTED = [
    ("007", "Wandler Süd, «1»", "current_transformer", 1250.5, {"Voltage": "110 kV"}),
    ("T2", "=1+1", "transformer", None, None),
]
GERMAN = "ASSET_ID;Name;Type;Rated current [kA];Voltage\r\n007;Wandler Süd, «1»;Current Transformer;1,2505;110 kV\r\n"
GERMAN += "T2 ;=1+1;transformer;;\r\n;;;;\r\n"


@pytest.fixture
def load(command, place, tmp_path):
    def run(kind, content, *options, name="file.csv"):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        status, output, error = command("import", place, kind, tmp_path / name, "--json", *options)
        return status, json.loads(output) if output else error

    return run


def register(records):
    columns = (schema.assets.c[name] for name in ("id", "name", "type", "rated_current", "details"))
    return [tuple(row.values()) for row in records.rows(select(*columns).order_by(schema.assets.c.id))]


def test_a_register_reads_alike_however_it_was_saved(load, records):
    assert load("assets", REGISTER)[1]["added"] == 2
    assert register(records) == EXPECTED
    tabs = GERMAN.replace("1,2505", "1.2505").replace(";", "\t")
    saved = [
        REGISTER.encode("utf-8-sig"),
        REGISTER.replace("\n", "\r"),
        REGISTER.replace("1250.5", '"1,250.5 A"'),
        "Asset register, 2030\n\n" + REGISTER + "\n\n",
        ("sep=;\r\n" + GERMAN).encode("cp1252"),
        tabs.encode("utf-16"),
    ]
    for content in saved:
        status, account = load("assets", content)
        assert (status, account["known"], account["left_out"]) == (0, 2, []), content


def test_a_workbook_with_a_cover_sheet_numbers_for_names_and_real_dates(load, records, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Maintenance, north yard"])
    sheet = book.create_sheet("2029")
    for row in (
        [],
        ["Log"],
        ["Tag", "Date", "Work done"],
        [101, date(2029, 3, 4), "Öl gewechselt"],
        [102, "soon", "x"],
    ):
        sheet.append(row)
    book.save(tmp_path / "LOG.XLSX")
    status, account = load("maintenance", None, "--timezone", "Asia/Tokyo", name="LOG.XLSX")
    assert (status, account["left_out"]) == (1, [{"row": "2029 row 5", "why": "'soon' is not a date"}])
    assert "'Sheet' was passed over" in account["notes"][0]
    (row,) = records.rows(select(schema.maintenance))
    assert (row["asset"], row["at"], row["work"]) == ("101", datetime(2029, 3, 4, 12, tzinfo=UTC), "Öl gewechselt")


def test_a_days_work_keeps_its_date_in_every_zone_and_is_not_doubled(load, records):
    with records.writing() as connection:
        as_released = {"id": "old", "asset": "T1", "at": datetime(2029, 3, 3, 15, tzinfo=UTC), "work": "Oil changed"}
        add(connection, schema.maintenance, [as_released])
    history = "asset,date,work\nT1,2029-03-04,Oil changed\nT1,2029-03-05,Oil changed\n"
    zones = "Asia/Tokyo", "America/Los_Angeles", "Pacific/Auckland"
    assert [load("maintenance", history, "--timezone", zone)[1]["added"] for zone in zones] == [1, 0, 0]
    stored = sorted(row["at"] for row in records.rows(select(schema.maintenance)))
    for zone in zones:
        assert list(map(templates(ZoneInfo(zone)).filters["day"], stored)) == ["2029-03-04", "2029-03-05"]


def test_a_days_work_does_not_replace_the_same_job_of_the_evening_before(load, records):
    for when in ("2029-03-04 18:00", "2029-03-05"):
        assert load("maintenance", f"asset,date,work\nT1,{when},Oil sampled\n", "--timezone", "UTC")[1]["added"] == 1
    assert len(records.rows(select(schema.maintenance))) == 2


def test_a_planners_workbook_with_ratios_totals_merged_cells_and_a_history(load, records, tmp_path):
    book = openpyxl.Workbook()
    assets = ["Tag", "Rated current"], ["CT1", "1250/5"], ["CT2", "600:1:1 A"], ["CT3", 2000], ["Total:", 3]
    jobs = ["Tag", "Date", "Work done"], ["CT9", date(2029, 3, 4), "Cleaned"], [None, date(2029, 5, 6), "Tested"]
    for sheet, table in ((book.active, assets), (book.create_sheet("Jobs"), jobs)):
        list(map(sheet.append, table))
    book["Jobs"].merge_cells("A2:A3")
    book.save(tmp_path / "yard.xlsx")
    assert [entry["row"] for entry in load("assets", None, name="yard.xlsx")[1]["left_out"]] == ["Jobs"]
    assert [(row[0], row[3]) for row in register(records)] == [("CT1", 1250), ("CT2", 600), ("CT3", 2000)]
    assert load("maintenance", None, name="yard.xlsx")[1]["added"] == 2
    assert {row["asset"] for row in records.rows(select(schema.maintenance))} == {"CT9"}


def test_every_line_left_out_is_accounted_for(load, records):
    status, account = load(
        "assets", "id,name,rated current\nA,one,5\nA,one,5\nA,two,5\n,three,\nB,four,many\nC,a,b,c\n"
    )
    reasons = {entry["row"]: entry["why"] for entry in account["left_out"]}
    assert (status, account["added"], len(reasons)) == (1, 1, 5)
    expected = "duplicate of row 2", "contradicts row 2", "no asset", "'many' is not a number", "more cells"
    assert all(words in reasons[f"row {number}"] for number, words in enumerate(expected, 3))


def test_a_file_with_fewer_columns_updates_only_those(load, records):
    load("assets", REGISTER)
    assert load("assets", "Kennzeichen,Name\n007,New\n", "--column", "asset=Kennzeichen")[1]["updated"] == 1
    assert register(records)[0] == ("007", "New", *EXPECTED[0][2:])


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ("assets", "colour,size\nred,4\n", "--column asset=HEADING"),
        ("assets", 'id,name\nA,"one\nB,two\n', "quote"),
        ("assets", "", "no heading row"),
        ("maintenance", "asset,date,work\nA,03/04/2029,x\n", "--dates"),
    ],
)
def test_an_unclear_file_is_refused_whole(command, tmp_path, kind, content, cause):
    (tmp_path / "file.csv").write_text(content)
    status, _, error = command("import", tmp_path / "out", kind, tmp_path / "file.csv")
    assert (status, cause in error, (tmp_path / "out").exists()) == (2, True, False)


def test_readings_are_checked_against_limits(load, command, place):
    limits = "asset,quantity,low,high,unit,grade\n,Oil temperature,,85,°C,serious\n,oil_temperature,,105,°C,critical\n"
    assert load("limits", limits + "CB1,SF6 pressure,0.55,,MPa,\n")[1]["added"] == 3
    readings = """date;time;asset;quantity;value;unit
        13.05.2030;08:00;T1;oil temperature;84,5;°C
        13.05.2030;08:00;T2;oil temperature;230;°F
        13.05.2030;09:00;T2;oil temperature;90;C
        13.05.2030;09:00;CB1;sf6 pressure;0,5;MPa
        13.05.2030;09:00;T3;oil temperature;400;ohm
        13.05.2030;09:00;T1;hydrogen;12;ppm"""
    status, account = load("readings", readings)
    assert (status, account["added"], len(account["alerts"])) == (0, 6, 3)
    assert any("hydrogen are unchecked" in note for note in account["notes"])
    assert (load("readings", readings)[1]["known"], load("readings", readings)[1]["alerts"]) == (6, [])
    found = [(alert["asset"], alert["grade"]) for alert in lines(command("alerts", place, "--json")[1])]
    assert found == [("T2", "critical"), ("CB1", "serious"), ("T3", "unknown")]


def test_the_nearest_cases_are_of_the_same_kind_of_fault(load, records):
    base = """type,symptom,remedy,expert opinion,maker's notes
        Transformer,Oil seeping at a radiator flange,New gasket,,
        Connector,Clamp overheating under load,Clean and retorque,Oxide film,45 Nm
        Circuit breaker,Slow to open,Grease the drive,,"""
    load("cases", base)
    with records.reading() as connection:
        hot = cases.nearest(connection, finding(heating="current"))
        leak = cases.nearest(connection, finding(kind="oil", label="heat_sink", reason="Level III: 1 leak"))
    assert [(case["remedy"], case["opinion"], case["notes"]) for case in hot] == [
        ("Clean and retorque", "Oxide film", "45 Nm")
    ]
    assert leak[0]["remedy"] == "New gasket"


def test_a_sign_after_the_number_is_no_unit():
    read = cells.numbers([], decimal_comma=True)
    assert (read("3,25-"), read("3,25- °C")) == ((-3.25, None), (-3.25, "°C"))
    with pytest.raises(ValueError, match="not a number"):
        read("3-5")


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]), st.booleans())
def test_numbers_read_back_in_any_countrys_form(hundredths, marks, semicolons):
    written = [f"{value / 100:,.2f}".translate(str.maketrans(",.", marks)) for value in hundredths]
    read = cells.numbers(written, semicolons)
    assert [read(cell)[0] for cell in written] == [value / 100 for value in hundredths]


@given(
    st.lists(st.dates(date(1990, 1, 1), date(2060, 1, 1))),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y"]),
)
def test_one_clear_date_settles_its_column(days, form):
    days = [*days, date(2029, 1, 25)]
    written = [day.strftime(form) for day in days]
    assert [moment.date() for moment in map(cells.times(written, None, UTC), written)] == days
