"""The page as headless Chromium lays it out."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from dtl.report.page import render
from tests.report.runs import CLASSES, IMAGE

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
RUNS = ("paired", "unpaired", "unreliable")
EVERYWHERE = {"verdict", "candidates", "picture", "features", "confidence", "unsupported"}
EVERYWHERE |= {"novel", "spectra", "stages", "settings"}

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
each_run = pytest.mark.parametrize("name", RUNS)


@pytest.fixture(scope="module")
def seen(request, tmp_path_factory):
    """What the browser finds. The pages lose their security policy, so escaping alone must hold."""
    folder = tmp_path_factory.mktemp("pages")
    pages = {name: render(*request.getfixturevalue(name)[1:]) for name in RUNS}
    _, summary, figures = request.getfixturevalue("paired")
    evidence = summary["evidence"]
    pages["poor"] = render(summary | {"evidence": evidence | {"poor": True}}, figures)
    no_gain = {"verdict": "no_gain", "evidence": evidence | {"reason": "target_labels_suffice"}}
    pages["no_gain"] = render(summary | no_gain, figures)
    for name, page in pages.items():
        page, removed = re.subn("<meta http-equiv[^>]*>", "", page)
        assert removed == 1
        (folder / f"{name}.html").write_text(page, "utf-8")
    shutil.copy(Path(__file__).with_name("inspect.html"), folder)
    flags = ["headless", "no-sandbox", "disable-gpu", "disable-background-networking", "dump-dom"]
    flags += ["allow-file-access-from-files", f"user-data-dir={folder / 'profile'}"]
    address = f"{(folder / 'inspect.html').as_uri()}#{','.join(pages)}"
    command = [CHROMIUM, *(f"--{flag}" for flag in flags), address]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search('<pre id="found">(.*?)</pre>', dom, re.S)[1]))


@each_run
def test_the_verdict_and_the_next_step_come_first(seen, name):
    verdict = {"paired": "RELIABLE", "unpaired": "UNCHECKED", "unreliable": "UNRELIABLE"}[name]
    _, headline, advice, *_ = filter(None, seen[name]["text"].splitlines())
    assert headline.split()[0] == verdict
    assert advice.startswith("Next.")


def test_each_verdict_has_its_own_colour_and_only_a_fair_reliable_one_is_green(seen):
    def green(name):
        red, green, blue = map(int, re.findall(r"\d+", seen[name]["badge"]))
        return green > max(red, blue)

    assert [name for name in seen if green(name)] == ["paired"]
    assert len({page["badge"] for page in seen.values()}) == len(seen) == 5
    assert "the result is poor" in seen["poor"]["text"]


@each_run
def test_every_part_is_shown(seen, name):
    unpaired, counts = name == "unpaired", seen[name]["counts"]
    own = {"analogy"} if unpaired else {"curve", "null"}
    assert set(seen[name]["ids"]) & (EVERYWHERE | {"analogy", "curve", "null"}) == EVERYWHERE | own
    assert ("precision" in seen[name]["ids"]) == (name != "unreliable")
    assert min(counts["g.source circle"], counts["g.target circle"]) > 200
    assert (counts["g.pairs line"], counts[".kernels svg"]) == ((0, 2) if unpaired else (60, 0))


@each_run
def test_users_text_makes_no_markup_and_no_request(seen, name):
    page = seen[name]
    assert page["title"].startswith("dtl: ")
    assert not {"script", "img", "link", "a"} & set(page["tags"])
    assert not [each for each in page["attributes"] if re.match("on|src|href", each)]
    assert page["requests"] == []
    assert f"The column {IMAGE} was left out." in page["text"]


def test_labels_ids_and_feature_names_read_as_they_were_given(seen):
    for label in CLASSES:
        assert label in seen["paired"]["text"]
        assert label in seen["paired"]["tooltips"]
    assert "<b>357</b>行 <b>358</b>行 <b>359</b>行" in seen["paired"]["text"]
    assert "<i>worst radius\t</text>列 worst radius" in seen["unpaired"]["text"]
    assert "</text>列 worst radius" in seen["unpaired"]["tooltips"]


def test_other_scripts_show_as_text(seen):
    for language in ("ja", "ar", "hi"):
        listing = ["fc-list", f":lang={language}"]
        if not (shutil.which("fc-list") and subprocess.check_output(listing)):
            pytest.skip(f"needs a font for {language}")
    assert seen["paired"]["boxes"] == []


@each_run
def test_nothing_is_cut_off_on_a_desk_or_a_phone(seen, name):
    assert seen[name]["cut_off"] == []
    assert seen[name]["sideways"] == [0, 0]
