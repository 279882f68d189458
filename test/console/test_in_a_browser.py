import subprocess

import pytest
from making import lines
from playwright.sync_api import expect

from gridpatrol.inspectors.registry import site_model
from gridpatrol.site.loading import load_site


def test_from_the_first_page_to_closing_an_alert(page, serve, yard, command):
    subprocess.run(["gridpatrol", "add-user", yard.out / "users", "Shift B"], input=b"a long password\n", check=True)
    page.goto(serve(yard.out, "--site", yard.site, "--users", yard.out / "users") + "/?state=open")
    page.get_by_label("Name").fill("Shift B")
    page.get_by_label("Password").fill("a long password")
    page.get_by_role("button", name="Log in").click()
    expect(page.get_by_text("Saw 2 of 3 points").or_(page.get_by_text("Saw 3 of 4 points"))).to_be_visible()
    page.locator("table a").first.click()
    expect(page.locator("h1")).to_have_text(f"{yard.tricks[0]} phase B, connector")
    expect(page.get_by_alt_text("The colour photo")).to_have_js_property("naturalWidth", 640)
    expect(page.get_by_text("Clean and retorque")).to_be_visible()
    expect(page.get_by_label("To °C")).not_to_be_empty()
    picture = page.get_by_label("The thermogram")
    size = picture.bounding_box()
    picture.hover(position={"x": size["width"] * 228.5 / 384, "y": size["height"] * 84.5 / 288})
    under_pointer = float(page.locator("output").inner_text().split()[0])
    assert under_pointer == pytest.approx(float(page.locator(".figures td").first.inner_text().split()[0]), abs=1)
    looks = {picture.screenshot()}
    for change in (
        lambda: page.get_by_label("Palette").select_option("white_hot"),
        page.get_by_text("Whole range").click,
    ):
        change()
        looks.add(picture.screenshot())
    assert len(looks) == 3
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.locator("#state")).to_have_text("acknowledged")
    page.get_by_label("What was done").fill("Clamp replaced")
    page.get_by_role("button", name="Close as repaired").click()
    expect(page.locator("#history")).to_contain_text("resolved by Shift B: Clamp replaced")
    page.get_by_role("link", name="Alerts").click()
    page.get_by_role("link", name="oil on ground").click()
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("#history")).to_contain_text("confirmed by Shift B")
    states = {
        alert["asset"]: (alert["state"], bool(alert["deadline"]))
        for alert in lines(command("alerts", yard.out, "--json")[1])
    }
    assert (states[yard.tricks[0]][0], states["T1"]) == ("resolved", ("open", True))
    page.get_by_role("button", name="Log out").click()
    expect(page.locator("h1")).to_have_text("Log in")
    page.goto(page.url.replace("/login", "/"))
    expect(page.locator("h1")).to_have_text("Log in")


def test_correcting_a_point(page, serve, yard):
    before = load_site(yard.site, site_model()).site.points[0].parts
    root = serve(yard.out, "--site", yard.site)
    page.goto(serve.link)
    page.goto(f"{root}/map")
    page.get_by_role("link", name="bay-1", exact=True).click()
    box, scale = (
        page.locator("[data-part='1'] rect").bounding_box(),
        page.locator(".frame img").bounding_box()["width"] / 384,
    )
    for (x, y), (right, down) in (((0.5, 0.5), (6, -4)), ((1, 1), (5, 3))):
        box = page.locator("[data-part='1'] rect").bounding_box()
        x, y = box["x"] + x * box["width"], box["y"] + y * box["height"]
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + right * scale, y + down * scale, steps=3)
        page.mouse.up()
    page.get_by_label("Asset").first.fill("007")
    page.get_by_label("Phase").first.fill("L1")
    page.get_by_label("Remove").last.click()
    page.get_by_role("button", name="Add a part").click()
    page.get_by_label("Asset").last.fill("SA-1")
    page.get_by_label("Type").last.select_option("surge_arrester")
    page.get_by_label("Right").fill("1")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_contain_text("Not saved")
    page.get_by_label("Right").fill("230")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    after = load_site(yard.site, site_model()).site.points[0].parts
    assert (after[0].asset, after[0].phase, after[0].emissivity) == ("007", "L1", 1)
    assert [new - old for new, old in zip(after[1].box, before[1].box, strict=True)] == [6, -4, 11, -1]
    assert (after[2:5], after[5].asset, after[5].type, len(after)) == (before[2:5], "SA-1", "surge_arrester", 6)
    assert "# from the left" in yard.site.read_text()
    yard.site.write_text(yard.site.read_text().replace("SA-1", "SA-2"))
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_contain_text("somebody has changed this point")


def test_every_page_fits_a_tablet_and_runs_no_name_as_a_script(page, serve, yard):
    page.set_viewport_size({"width": 768, "height": 1024})
    root = serve(yard.out, "--site", yard.site)
    waiting, seen, named = ["/"], set(), set()
    while waiting:
        address = waiting.pop(0)
        kind = address.partition("?")[0].rstrip("0123456789abcdef") + "<" * ("%3C" in address)
        if kind in seen or address.startswith(("/api", "/readings")):
            continue
        seen.add(kind)
        assert page.goto(root + address).status == 200
        assert page.evaluate("document.documentElement.scrollWidth") <= 768, address
        assert page.title() != "run"
        named |= {kind} if yard.tricks[0] in page.inner_text("body") else set()
        waiting += page.eval_on_selector_all("a[href^='/']", "links => links.map(link => link.getAttribute('href'))")
    assert {"/", "/alerts/", "/assets", "/asset<", "/report"} <= named
    assert {"/map", "/point", "/patrols", "/patrols/"} <= seen
