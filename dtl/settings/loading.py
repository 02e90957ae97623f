"""Validates a job file, flags and `--set` assignments, and explains any mistake in them."""

import difflib
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from dtl.errors import InputError
from dtl.settings.domain import TIES, DomainSettings
from dtl.settings.job import JobSettings
from dtl.settings.method import SIDES, Settings
from dtl.settings.paths import absolute, encoder_name
from dtl.settings.tables import PATH_SETTINGS
from dtl.settings.task import check_task

Validated = TypeVar("Validated", bound=BaseModel)
Flat = dict[tuple[str, ...], Any]  # settings by their dotted names, split as ("target", "rank")
MORE = ("more_sources",)
_PATHS = {"path", "pairs", "parallel", "dictionary", "labels", "out", "previous_model"}
_PATHS |= set(PATH_SETTINGS)
_NO_PATHS = {"prior", "costs", "analogy", "label_map", "units"}  # groups whose keys are the user's


def setting_names(model: type[BaseModel]) -> Iterator[str]:
    """Yield the dotted name of every setting that `model` accepts."""
    if issubclass(model, Settings):
        yield from (name for name in DomainSettings.model_fields if name != "path")
    for name, field in model.model_fields.items():
        yield name
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from (f"{name}.{inner}" for inner in setting_names(field.annotation))


def validated(model: type[Validated], given: Mapping[str, Any]) -> Validated:
    """Return the validated settings, or raise an `InputError` that names the first mistake."""
    try:
        return model.model_validate(given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    place = [str(part) for part in error["loc"]]
    if len(place) > 1 and place[0] in SIDES and place[1] not in given.get(place[0], {}):
        del place[0]  # it was given for both domains
    name = ".".join(place)
    if error["type"] == "extra_forbidden":
        (nearest,) = difflib.get_close_matches(name, setting_names(model), n=1, cutoff=0)
        raise InputError(f"There is no setting {name!r}. Did you mean {nearest!r}?")
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    raise InputError(f"The setting {name!r} cannot be {error['input']!r}: {reason}.")


def _flatten(nested: Mapping[str, Any], above: tuple[str, ...] = ()) -> Flat:
    """Return nested settings in flat form. A plain `source` or `target` is that table's path."""
    flat: Flat = {}
    for key, value in nested.items():
        if isinstance(value, Mapping):
            flat |= _flatten(value, (*above, key))
        elif not above and key in SIDES:
            flat[key, "path"] = value
        else:
            flat[*above, key] = value
    return flat


def _nest(flat: Flat) -> dict[str, Any]:
    """Return flat settings as nested dictionaries."""
    nested: dict[str, Any] = {}
    for (*groups, key), value in flat.items():
        group = nested
        for name in groups:
            if not isinstance(group := group.setdefault(name, {}), dict):
                raise InputError(f"The setting {name!r} is given both as a value and as a group.")
        group[key] = value
    return nested


def _anchored(flat: Flat, folder: str | Path) -> Flat:
    """Return the settings with each path made absolute. Relative paths start from `folder`."""

    def is_path(key: tuple[str, ...]) -> bool:
        return _NO_PATHS.isdisjoint(key[:-1]) and key[-1] in _PATHS

    def anchored(value: Any) -> Any:
        if isinstance(value, list):
            return [anchored(item) for item in value]
        return absolute(value, folder) if isinstance(value, str) else value

    if ("encoder",) in flat:
        flat = flat | {("encoder",): encoder_name(flat["encoder",], folder)}
    if isinstance(more := flat.get(MORE), list):
        flat = flat | {MORE: [_nest(_anchored(_flatten(each), folder)) for each in more]}
    return {k: anchored(v) if is_path(k) else v for k, v in flat.items()}


def _with_sources_apart(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings with a list of sources split into `source` and `more_sources`.

    The first source's ties to the target, such as its `pairs`, move to the top level.
    """
    if not (listed := given.get("source")):
        return dict(given)
    listed = listed if isinstance(listed, list | tuple) else [listed]
    first, *more = (dict(each) if isinstance(each, Mapping) else {"path": each} for each in listed)
    ties = {name: first.pop(name) for name in TIES if name in first}
    if twice := ties.keys() & given.keys():
        raise InputError(f"The first source's `{min(twice)}` is given twice. Give it once.")
    return {**given, **ties, "source": first} | ({MORE[0]: more} if more else {})


def _as_job(given: Mapping[str, Any], folder: str | Path) -> Flat:
    """Return a job's settings in flat form, with every path as an absolute string."""

    def spelt(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: spelt(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [spelt(each) for each in value]
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    return _anchored(_flatten(_with_sources_apart(spelt(given))), folder)


def _job_file(path: str | Path) -> Flat:
    try:
        given = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"The job file {path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"The job file {path} is not TOML in UTF-8: {error}.") from None
    return _as_job(given, Path(path).parent)


def _assignment(text: str) -> Flat:
    """Return the setting that one `--set KEY=VALUE` gives, in flat form.

    The value stays text until its setting's type parses it, so `unlabeled=007` keeps its zeros.
    """
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set {text} has no value. Write it as KEY=VALUE, such as seed=1.")
    groups = (f"{side}.{group}." for side in SIDES for group in ("label_map", "units"))
    deep = name.startswith(("analogy.", *groups))
    key = tuple(name.strip().split(".", 2 if deep else 1))
    if "label_map" in key[:-1]:
        return {key: value}
    if value.startswith(("[", "{")):
        try:
            return _flatten(_nest({key: tomllib.loads(f"value = {value}")["value"]}))
        except ValueError:
            raise InputError(f"--set {text} is not a list. Write it as a,b,c.") from None
    return _flatten(_nest({key: value or None}))


def settings_from(
    parameters: Mapping[str, Any], others: Mapping[str, Any], n_sources: int = 1
) -> Settings:
    """Return the validated settings of an estimator.

    `others` is its `settings` parameter, which may have dotted names and overrides `parameters`.
    """
    flat = _flatten({name: value for name, value in parameters.items() if value is not None})
    flat |= _flatten(_nest({tuple(name.split(".")): value for name, value in others.items()}))
    flat["encoder",] = encoder_name(flat.get(("encoder",)))
    flat[MORE] = [_beside_first(flat, {})] * (n_sources - 1)
    check_task(settings := validated(Settings, _nest(flat)))
    return settings


def _for_all_sources(flat: Flat) -> Flat:
    """Return the `source.` settings that apply to every source, which are all but its files."""
    own = ("path", *PATH_SETTINGS)
    return {
        k[1:]: v for k, v in flat.items() if k[0] == "source" and k[1] not in own and v is not None
    }


def _beside_first(flat: Flat, source: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of a source that a flag adds. It inherits those of the first source."""
    return _nest(_for_all_sources(flat) | _flatten(source))


def _overridden(source: Mapping[str, Any], given: Flat) -> dict[str, Any]:
    """Return the settings of a job file's further source, overridden by the flags `given`.

    Flags that give ties, such as `--pairs`, apply only to the first source.
    """
    own = {k: v for k, v in _flatten(source).items() if k not in given or k[0] in TIES}
    return _nest(own | _for_all_sources(given))


def load_job(
    job: str | Path | Mapping[str, Any] | None,
    flags: Mapping[str, Any],
    assignments: Iterable[str] = (),
) -> JobSettings:
    """Return the validated settings of a job.

    The flags that are not None override the job file, and the assignments override both.
    """
    flat = _as_job(job, ".") if isinstance(job, Mapping) else _job_file(job) if job else {}
    given = _flatten(_with_sources_apart({k: v for k, v in flags.items() if v is not None}))
    for assignment in assignments:
        given |= _assignment(assignment)
    for key in given:  # a flag for both domains overrides what the file says of either
        for side in SIDES:
            flat.pop((side, *key), None)
    for one, other in (("workers", "scheduler"), ("pairs", "pair_on")):
        if (one,) in given or (other,) in given:
            flat = {key: value for key, value in flat.items() if key not in ((one,), (other,))}
    listed = [] if ("source", "path") in given else flat.pop(MORE, [])
    flat.pop(MORE, None)
    flat |= (given := _anchored(given, "."))
    more = [_beside_first(flat, each) for each in flat.get(MORE, [])]
    flat[MORE] = more + [_overridden(each, given) for each in listed]
    settings = validated(JobSettings, _nest({k: v for k, v in flat.items() if v is not None}))
    check_task(settings)
    return settings
