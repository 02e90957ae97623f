"""The labelling page in Chromium, by keyboard alone."""

from contextlib import ExitStack

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from dtl.labelling.server import _redirect_to
from tests import data
from tests.labelling.pages import Server, answers_in, finished_run, patients
from tests.report.test_browser import CHROMIUM

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
MARKUP = "<img src=x onerror=\"document.title='broken'\"></script>"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=CHROMIUM)
        yield launched
        launched.close()


def shown_id(page):
    return page.locator("#row .eyebrow bdi").text_content()


def opened(browser, server, **options):
    page = browser.new_page(**options)
    page.goto(server.address)
    shown_id(page)
    return page


def pressing(page, key):
    """Press a key that sends an answer or takes one back, and wait for another row."""
    before = shown_id(page)
    page.keyboard.press(key)
    expect(page.locator("#row .eyebrow bdi")).not_to_have_text(before)


def answer(page, task, label):
    keys = page.evaluate("Object.fromEntries(buttons().map((b) => [b.value, b.dataset.key]))")
    if task == "classes":
        return pressing(page, keys[label])
    page.keyboard.type(
        label if task == "number" else "".join(keys[t] for t in label.split("|") if t)
    )
    return pressing(page, "Enter")


@pytest.mark.parametrize("task", ["classes", "tags", "number"])
def test_from_unchecked_to_reliable_across_a_killed_server(browser, tmp_path, task):
    truth, given = finished_run(tmp_path, task), {}
    with Server(tmp_path) as server:
        page = opened(browser, server)
        expect(page.locator(".badge")).to_have_text("unchecked")
        for _ in range(6):
            given[name] = truth[name := shown_id(page)]
            answer(page, task, given[name])
        pressing(page, "Control+z")
        assert shown_id(page) == name
        del given[name]
    page.keyboard.press("?")
    expect(page.locator("#error")).to_contain_text("The server does not answer")
    assert answers_in(tmp_path).keys() == given.keys()

    with Server(tmp_path) as server:
        page = opened(browser, server)
        assert shown_id(page) == name
        for _ in range(80):
            answer(page, task, truth[shown_id(page)])
            if page.locator("[data-settled=true]").count():
                break
        expect(page.locator("#standing")).to_contain_text("the model works")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#learning")).to_be_visible()
        expect(page.locator(".badge")).to_have_text("reliable", timeout=60_000)
        expect(page.locator("#verdict")).to_contain_text("unchecked at")
        assert shown_id(page) not in given
        with page.expect_popup() as report:
            page.locator("#report").press("Enter")
        expect(report.value).to_have_title("dtl: reliable")


def test_markup_stays_text_and_nothing_is_loaded_or_cut_off_on_a_phone(browser, tmp_path):
    task = data.documents(pairs=0)
    texts = [f"{MARKUP} مرحبا\n{'x' * 400} {each}" for each in task.source]
    labels = pd.Series(task.labels).replace({"a": MARKUP, "b": "=1+1"})
    rows = pd.DataFrame({"id": [f"<b>{i}" for i in range(200)], "text": texts, "label": labels})
    finished_run(tmp_path, source=rows[:100], target=rows[100:])
    with Server(tmp_path) as server:
        page = opened(browser, server, viewport={"width": 360, "height": 700})
        name = shown_id(page)
        assert page.locator("#row .text p").text_content() == rows.set_index("id")["text"][name]
        answer(page, "classes", MARKUP)
        expect(page.locator("#told")).to_contain_text(MARKUP)
        formula = shown_id(page)
        answer(page, "classes", "=1+1")
        assert answers_in(tmp_path) == {name: MARKUP, formula: "'=1+1"}
        assert page.locator("img").count() == 0 and page.title() == "dtl: label rows"
        loaded = page.evaluate("performance.getEntriesByType('resource').map((e) => e.name)")
        assert all(each.startswith(f"http://127.0.0.1:{server.port}/") for each in loaded)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_many_classes_are_searched_and_a_new_one_is_named(browser, tmp_path):
    def with_many(rows):
        return rows.assign(label=rows["label"] + " " + (rows.index % 5).astype(str))

    finished_run(tmp_path, source=with_many(patients("classes", 0)))
    with Server(tmp_path) as server:
        page, names = opened(browser, server), []
        for typed in ("FLU 3", "+Measles", "meas"):
            names.append(shown_id(page))
            page.keyboard.type(typed)
            pressing(page, "Enter")
        assert answers_in(tmp_path) == dict(
            zip(names, ["flu 3", "Measles", "Measles"], strict=True)
        )


def test_a_wrong_token_or_host_shows_no_row(browser, tmp_path):
    finished_run(tmp_path)
    with Server(tmp_path) as server:
        page = browser.new_page()
        # Chromium takes every name under localhost for the loopback address.
        for address in (
            server.address[:-1],
            server.address.replace("127.0.0.1", "other.localhost"),
        ):
            assert page.goto(address).status == 403
            assert "Open the whole address" in page.content() and "p1-" not in page.content()


def test_the_browser_is_opened_without_the_token_in_its_command(browser, tmp_path, monkeypatch):
    finished_run(tmp_path, "classes")
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    with Server(tmp_path) as server, ExitStack() as cleanup:
        url = _redirect_to(server.address, cleanup)
        assert server.address.partition("token=")[2] not in url
        assert [each.stat().st_mode & 0o077 for each in home.iterdir()] == [0]
        (page := browser.new_page()).goto(url)
        assert shown_id(page)
    assert not list(home.iterdir())
