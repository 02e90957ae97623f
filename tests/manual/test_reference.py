"""The reference pages say what the code does, and nothing in the manual points nowhere."""

import inspect
import json
import re
import shlex
from typing import Literal, get_args, get_origin

import pytest

import dtl
from dtl import cli, constants
from dtl.judge.verdict import VERDICTS
from dtl.report import wording
from dtl.settings import limits
from dtl.settings.analogy import AnalogySettings
from dtl.settings.domain import DomainSettings
from dtl.settings.job import JobSettings
from dtl.settings.loading import load_job
from tests.manual.pages import PAGES, ROOT, read

JOBS = sorted(ROOT.glob("jobs/*.toml"))
FIELDS = JobSettings.model_fields | DomainSettings.model_fields
FIELDS |= {f"analogy.{name}": field for name, field in AnalogySettings.model_fields.items()}
del FIELDS["analogy"]


def setting_rows():
    rows = re.findall(r"^\| `([\w.]+)` \| ?`?(.*?)`? \| (.*) \|$", read("docs/settings.md"), re.M)
    return {name: (default, meaning) for name, default, meaning in rows}


def test_every_setting_is_documented_and_no_other():
    assert set(setting_rows()) == set(FIELDS)


def test_defaults_and_choices_are_the_codes():
    for name, (stated, meaning) in setting_rows().items():
        default, kind = FIELDS[name].default, FIELDS[name].annotation
        plain = isinstance(default, str | int | float)
        assert stated == (json.dumps(default).strip('"') if plain else ""), name
        for choice in get_args(kind) if get_origin(kind) is Literal else ():
            assert choice == stated or f"`{choice}`" in meaning, name


def help_text(capsys, *command):
    with pytest.raises(SystemExit):
        cli.main([*command, "--help"])
    return capsys.readouterr().out


def test_every_command_and_flag_is_documented(capsys):
    page = read("docs/settings.md")
    commands = re.findall(r"^    (\w+) ", help_text(capsys), re.M)
    assert set(commands) == set(re.findall(r"^\| `dtl (\w+)", page, re.M))
    flags = {flag for each in commands for flag in re.findall(r"--[\w-]+", help_text(capsys, each))}
    assert flags == set(re.findall(r"--\w[\w-]*", page))


def test_every_public_name_and_parameter_is_documented():
    page = read("docs/api.md")
    for name in dtl.__all__:
        assert re.search(rf"`(dtl\.)?{name}\b", page), name
        if hasattr(public := getattr(dtl, name), "fit"):
            for parameter in inspect.signature(public).parameters:
                assert f"`{parameter}`" in page, (name, parameter)


def test_every_reason_for_a_verdict_is_documented():
    rows = re.findall(r"^\| `(\w+)` \| `(\w+)` \|", read("docs/verdict.md"), re.M)
    assert {reason: verdict for verdict, reason in rows} == VERDICTS
    assert set(VERDICTS) == set(wording._HEADLINES)


def test_the_stated_limits_are_the_codes():
    stated = re.findall(r"^\| [\w' ]+ \| ([\d,e]+) \|$", read("docs/inputs.md"), re.M)
    limit_values = [value for name, value in vars(limits).items() if name.startswith("MAX_")]
    assert [float(value.replace(",", "")) for value in stated] == limit_values


def test_every_constant_is_listed_with_its_value():
    stated = re.findall(r"^\| `([A-Z_]+)` \| ([\d.]+) \|", read("docs/constants.md"), re.M)
    derived = {"STRICT", "Z"}
    values = {n: v for n, v in vars(constants).items() if n.isupper() and n not in derived}
    assert {name: float(value) for name, value in stated} == pytest.approx(values, abs=1e-3)


def test_every_layer_and_page_is_listed():
    layers = {path.stem for path in ROOT.glob("dtl/[a-z]*") if path.name != "py.typed"}
    assert layers == set(re.findall(r"^\| `([a-z]+)` \|", read("docs/architecture.md"), re.M))
    for page in PAGES[1:]:
        assert f"({page.relative_to(ROOT).as_posix()})" in read("README.md")


@pytest.mark.parametrize("path", [*PAGES, *JOBS], ids=lambda path: path.name)
def test_printed_commands_are_valid(path):
    """Some need a cluster or public data, but the flags and keys of all can be checked."""
    text = read(path).replace("\\\n", " ")
    for line in re.findall(r"^(?:#?  +)?dtl ((?:run|submit|screen|predict) .*)", text, re.M):
        words = shlex.split(re.split(r" (?:\||&&|>)", line)[0], comments=True)
        load_job(None, {}, cli._parser().parse_args(words).set)
    for target in re.findall(r"^make ([\w-]+)", text, re.M):
        assert f"\n{target}:" in read("Makefile")


@pytest.mark.parametrize(
    "path",
    [
        *PAGES,
        ROOT / "deploy/README.md",
        ROOT / "benchmarks/README.md",
        *ROOT.glob("notebooks/*.ipynb"),
    ],
    ids=lambda p: p.name,
)
def test_links_lead_somewhere(path):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", read(path)):
        target = path.parent / name if name else path
        assert target.exists(), name
        if anchor:
            headings = re.findall("^#+ (.*)", read(target).lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
