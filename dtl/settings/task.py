"""Settings that make no sense for a kind of label."""

from dtl.errors import InputError
from dtl.settings.method import Settings

_INSTEAD = {
    ("precision", "number"): "Each row has a 90% interval instead, from `low` to `high`.",
    ("precision", "tags"): "Choose rows by their `p_<tag>` columns instead.",
    ("prior", "number"): "Leave it out: a number has no shares.",
    ("prior", "tags"): "Leave it out: it gives shares that add up to 1, and those of tags do not.",
    ("costs", "number"): "Leave it out: a number is judged by its squared error.",
    ("costs", "tags"): "Choose rows by their `p_<tag>` columns instead.",
    ("classes", "number"): "Leave it out: a number has no classes.",
    ("classes", "tags"): "Leave it out, and ignore the columns of tags that cannot occur.",
    ("loss", "number"): "Leave it out: a number is propagated under the squared loss.",
    ("loss", "tags"): "Leave it out: tags are propagated under the squared loss.",
}


def check_task(settings: Settings) -> None:
    """Raise an `InputError` if the tables' tasks differ, or a setting does not suit the task."""
    if odd := {each.task for each in settings.domains} - {settings.target.task}:
        raise InputError(
            f"The source's task is `{min(odd)}` and the target's is "
            f"`{settings.target.task}`. Give one `task` for both."
        )
    if settings.task == "number" and any(each.label_map for each in settings.domains):
        raise InputError(
            "The setting `label_map` is for classes and tags, and the task is `number`."
        )
    for (name, task), mend in _INSTEAD.items():
        if task == settings.task and getattr(settings, name) != Settings.model_fields[name].default:
            raise InputError(
                f"The setting `{name}` is for classes, and the task is `{task}`. {mend}"
            )
