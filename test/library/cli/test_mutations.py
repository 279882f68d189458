"""Damaged files give a result or a clear error, in every format that gridpatrol parses itself."""

import random
import re
import resource
import time

import psutil
import pytest
from making import BAY, ROOT, bay_site

from gridpatrol.alerts.delivery.settings import load_delivery
from gridpatrol.chain import Diagnoser
from gridpatrol.errors import UsageError
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.files import read_file
from gridpatrol.inspectors.defect_rules import load_defect_rules
from gridpatrol.inspectors.registry import site_model
from gridpatrol.inspectors.settings import DiagnosisSettings
from gridpatrol.inspectors.thermal.rules import load_rules
from gridpatrol.monitoring.importing.importer import Import
from gridpatrol.patrol.planner import Planner
from gridpatrol.site.loading import load_site
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.database import Records

ODD = (
    b"",
    b"-1",
    b"0",
    b"1e999",
    b"nan",
    b"9" * 30,
    b"\x00",
    b"\xff",
    b'"',
    b"[",
    b"{a: b}",
    b"[[1]]",
    b"*x",
    b"!!x",
    b"~",
    b"24:00",
    b"\n",
    b"0001-01-01",
    b"2030-13-45",
    b"\xc2\xb2",
)
SCHEDULE = """timezone: Europe/Berlin
schedule:
  patrols: [{name: a, at: 08:00, duration: 90m, days: mon-fri, points: [bay]}]
  charging: [12:00-14:00]
  outages: [{start: 2030-07-03 06:00, end: 2030-07-04 18:00}]
  night_patrol: {window: 21:00-05:00, duration: 1h}
battery: {endurance: 6h, charge_time: 3h}
"""
DELIVERY = b"""webhooks: [{url: "https://example.org/x", secret: a-secret-of-some-length}]
mqtt: [{host: example.org, port: 1883, min_grade: serious}]
central: postgresql://robot@example.org:5432/x
"""


def mutated(chance, data):
    for _ in range(chance.randint(1, 2)):
        words = list(re.finditer(rb"[\w.:-]+", data))
        start, end = (
            chance.choice(words).span()
            if words and chance.random() < 0.7
            else sorted(chance.choices(range(len(data) + 1), k=2))
        )
        data = data[:start] + chance.choice([*ODD, data[start:end] * 3]) + data[end:]
    return data


def read_site(path):
    points = Diagnoser(DiagnosisSettings(site=str(path))).points
    Planner(points.site).slots(utc_now().date(), 1)


@pytest.fixture(autouse=True)
def half_a_gigabyte():
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 500_000_000, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_DATA, before)


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}x]\n" for n in range(12))


@pytest.mark.parametrize(
    "content",
    [ALIASES, "a: &a [*a]", "a: " + "[" * 30 + "]" * 30, "[" * 5000, "#" * 30_000_000],
    ids=["aliases", "loop", "deep", "deeper", "large"],
)
@pytest.mark.parametrize("read", [load_delivery, load_rules, lambda path: load_site(path, site_model())])
def test_a_file_beyond_the_limits_is_refused(tmp_path, read, content):
    (tmp_path / "a.yaml").write_text(content)
    with pytest.raises(UsageError) as refusal:
        read(str(tmp_path / "a.yaml"))
    # The folder is named after this test, so its path would match whatever the reason was.
    assert re.search(r"nest(ed|ing)|limit|more than|no anchor", str(refusal.value).replace(str(tmp_path), ""))


@pytest.mark.parametrize("kind", ["table", "site", "rules", "defects", "delivery", "readings", "limits"])
def test_three_hundred_mutations(tmp_path, kind):
    records, rules = Records.in_memory(), load_rules("dlt664")
    table = "Unit: °C\n" + "\n".join(
        ";".join(f"{value:.1f}".replace(".", ",") for value in row) for row in BAY[::24, ::32]
    )

    def imported(path):
        Import(kind, path).into(records, rules, utc_now())

    suffix, clean, read = {
        "table": (".csv", table.encode(), lambda path: list(read_file(path, Camera()))),
        "site": (".yaml", bay_site(tmp_path, SCHEDULE).read_bytes(), read_site),
        "rules": (
            ".yaml",
            re.sub(rb"#.*", b"", (ROOT / "config/rules/dlt664.yaml").read_bytes()),
            lambda path: load_rules(str(path)),
        ),
        "defects": (
            ".yaml",
            (ROOT / "config/defects/default.yaml").read_bytes(),
            lambda path: load_defect_rules(str(path)),
        ),
        "delivery": (".yaml", DELIVERY, load_delivery),
        "readings": (
            ".csv",
            b"asset,date,quantity,value,unit\nT1,2030-05-13 08:00,oil,84.5,C\nT2,13.05.2030,oil,9,F\n",
            imported,
        ),
        "limits": (".csv", b"asset;quantity;low;high;unit;grade\nT1;oil;1,5;85;C;serious\n;gas;;9;ppm;\n", imported),
    }[kind]
    chance, path = random.Random(0), tmp_path / f"mutated{suffix}"
    for number in range(300):
        path.write_bytes(mutated(chance, clean) if number else clean)
        start = time.process_time()
        try:
            read(path)
        except UsageError:
            assert number, "the clean file was refused"
        assert time.process_time() - start < 5, path.read_bytes()
