"""The `dtl` command: its arguments and exit codes.

Each command imports what it needs when it runs, so that the others start quickly.
"""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from traceback import format_exception
from typing import TYPE_CHECKING, Any

from dtl.errors import DtlError, InputError, without_url_secrets
from dtl.job.progress import say
from dtl.store.secrets import redacted, refuse_secrets
from dtl.versions import own_version

if TYPE_CHECKING:
    from dtl.settings.job import JobSettings

DONE, FAILED, BAD_INPUT, UNRELIABLE, UNCHECKED = 0, 1, 2, 3, 4


class _Once(argparse.Action):
    """Refuses a flag that is given twice, where argparse would silently keep the second value."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        given = vars(namespace).setdefault("given_once", set())
        if self.dest in given:
            parser.error(f"{flag} is given twice. Give it once.")
        given.add(self.dest)
        setattr(namespace, self.dest, values)


def _show(result: str, as_json: bool = False) -> None:
    """Print a result. It is no failure if the reader has closed the pipe, as `head` does."""
    try:
        with suppress(BrokenPipeError):
            print(result if as_json else without_url_secrets(result), flush=True)
    except OSError as error:
        raise DtlError(f"The work is done, but printing its result failed: {error}.") from error


def _drop_unwritten_output() -> None:
    """Discard any output that cannot be written.

    Otherwise Python tries again as it exits, and reports the failure with exit code 120.
    """
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _settings(arguments: argparse.Namespace) -> "JobSettings":
    """Return the validated settings. An argument that is named as a setting gives its value."""
    from dtl.settings.job import JobSettings
    from dtl.settings.loading import load_job, setting_names

    flags = {name: getattr(arguments, name, None) for name in setting_names(JobSettings)}
    return load_job(getattr(arguments, "job", None), flags, arguments.set)


def _required_code(judged: Sequence[Mapping[str, Any]], has_alarm: bool = False) -> int:
    """Return the exit code under --require-reliable, which the worst result decides.

    Each of `judged`, such as the whole run or one batch, has the keys `verdict` and `poor`.
    """
    if has_alarm or any(each["poor"] or each["verdict"] == "unreliable" for each in judged):
        return UNRELIABLE
    return UNCHECKED if any(each["verdict"] == "unchecked" for each in judged) else DONE


def _run(arguments: argparse.Namespace) -> int:
    settings = _settings(arguments)
    from dtl.job.run import dry_run, run
    from dtl.report.wording import describe

    if arguments.dry_run:
        _show(dry_run(settings))
        return DONE
    summary = run(settings)
    _show(describe(summary, str(settings.out)))
    whole = {"verdict": summary["verdict"], "poor": summary["evidence"]["poor"]}
    judged = [whole, *summary["evidence"]["batches"]]
    return _required_code(judged) if settings.require_reliable else DONE


def _submit(arguments: argparse.Namespace) -> int:
    settings = _settings(arguments)
    from dtl.job.cluster.detached import submit

    _show(submit(settings))
    return DONE


def _status(arguments: argparse.Namespace) -> int:
    from dtl.job.folder.control import status

    _show(status(arguments.folder))
    return DONE


def _cancel(arguments: argparse.Namespace) -> int:
    from dtl.job.folder.control import cancel

    _show(cancel(arguments.folder))
    return DONE


def _label(arguments: argparse.Namespace) -> int:
    from dtl.labelling.server import serve

    def show(address: str) -> None:
        print(address, flush=True)  # not redacted, because the page needs the token in it

    serve(arguments.folder, arguments.port, not arguments.no_browser, show)
    return DONE


def _demo(arguments: argparse.Namespace) -> int:
    from dtl.job.commands.demo import demo

    _show(demo(arguments.out))
    return DONE


def _screen(arguments: argparse.Namespace) -> int:
    settings = _settings(arguments)
    from dtl.job.cluster.local_cluster import local_cluster

    with local_cluster(settings) as local:
        from dtl.job.commands.screen import screen_table
        from dtl.report.wording import describe_screening

        _show(describe_screening(screen_table(settings, local), str(settings.out)))
    return DONE


def _predict(arguments: argparse.Namespace) -> int:
    settings = _settings(arguments)
    from dtl.job.cluster.local_cluster import local_cluster
    from dtl.settings.paths import absolute
    from dtl.store.folder import map_in

    refuse_secrets({"MODEL": arguments.model, **settings.model_dump()})
    if url := map_in(absolute(arguments.model)):
        from dtl.job.commands.map_rows import map_file

        told = map_file(url, settings, arguments.json)
    else:
        with local_cluster(settings) as local:
            from dtl.job.commands.predict import predict_file

            told = predict_file(arguments.model, settings, local, arguments.json)
    _show(told.text, arguments.json)
    return _required_code(told.judged, told.has_alarm) if settings.require_reliable else DONE


def _map(arguments: argparse.Namespace) -> int:
    settings = _settings(arguments)
    from dtl.job.commands.map_job import map_tables
    from dtl.report.map_wording import describe_map

    _show(describe_map(summary := map_tables(settings), str(settings.out)))
    judged = [{"verdict": summary["verdict"], "poor": summary["evidence"]["poor"]}]
    return _required_code(judged) if settings.require_reliable else DONE


def _explain(arguments: argparse.Namespace) -> int:
    settings = _settings(arguments)
    from dtl.job.commands.explain import explain_file

    _show(explain_file(arguments.model, settings, arguments.rows, arguments.json), arguments.json)
    return DONE


def _evaluate(arguments: argparse.Namespace) -> int:
    settings = _settings(arguments)
    from dtl.job.evaluation.evaluate import evaluate

    _show(evaluate(arguments.predictions, settings.target, arguments.json), arguments.json)
    return DONE


def _inspect(arguments: argparse.Namespace) -> int:
    settings = _settings(arguments)
    from dtl.job.commands.inspect import inspect_table

    _show(inspect_table(settings.target, arguments.json), arguments.json)
    return DONE


def _add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for a script")


def _add_set(parser: argparse.ArgumentParser) -> None:
    help_text = "any setting, such as label_column=topic or target.features=500; may be repeated"
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=help_text)


def _add_task(parser: argparse.ArgumentParser) -> None:
    help_text = "what a label is: one class (the default), any number of tags, or a number"
    parser.add_argument("--task", choices=["classes", "tags", "number"], help=help_text)


def _add_cluster(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--workers", type=int, metavar="N", help="local workers (default: one per core)"
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="use this running Dask cluster")
    _add_set(parser)


def _add_new_rows(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model.zarr, or the run's folder")
    parser.add_argument("target", metavar="FILE", help="rows with the target's columns")
    parser.add_argument("--encoder", metavar="NAME", help="where the run's encoder is, if it moved")
    _add_json(parser)


def _add_job(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("job", nargs="?", metavar="JOB.toml", help="a file of settings, which the flags override")
    add("--source", action="append", metavar="FILE", help="a labelled table; may be repeated")
    add("--target", metavar="FILE", help="the table whose labels are to be predicted")
    add("--pairs", metavar="FILE", help="source_id and target_id of rows that show the same thing")
    help_text = "a parallel corpus: two further files whose rows, or lines, correspond in order"
    add("--parallel", nargs=2, metavar=("SOURCE_FILE", "TARGET_FILE"), help=help_text)
    help_text = "a table of source_feature and target_feature: words or columns that mean the same"
    add("--dictionary", metavar="FILE", help=help_text)
    add("--encoder", metavar="NAME", help="a sentence-transformers model, on the hub or a folder")
    add("--out", metavar="DIR", help="the run's folder; running again resumes")
    _add_task(parser)
    add("--method", choices=["auto", "induction", "analogy"], help="default: auto")
    add("--features", type=int, metavar="W", help="how many features screening keeps")
    help_text = (
        "mark the surest rows as accepted, so that this share of them is right, such as 0.95"
    )
    add("--precision", type=float, metavar="P", help=help_text)
    help_text = "more target labels by id, such as a filled-in pair_next.csv; may be repeated"
    add("--labels", action="append", metavar="FILE", help=help_text)
    add("--seed", type=int, metavar="N", help="default: 0")
    help_text = "exit 3 if the result is unreliable or poor, and otherwise 4 if it is unchecked"
    add("--require-reliable", action="store_true", default=None, help=help_text)
    _add_cluster(parser)


def _add_map(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--source", required=True, metavar="FILE", help="the vectors to be mapped")
    add("--target", required=True, metavar="FILE", help="vectors from the model to map them to")
    add("--pairs", metavar="FILE", help="source_id and target_id of items both models embedded")
    add("--out", required=True, metavar="DIR", help="the map's folder; running again resumes")
    add("--seed", type=int, metavar="N", help="default: 0")
    help_text = "exit 3 if the map is unreliable or poor, and otherwise 4 if it is unchecked"
    add("--require-reliable", action="store_true", default=None, help=help_text)
    _add_cluster(parser)


def _parser() -> argparse.ArgumentParser:
    description = "Train on labels in one feature space, and predict them in another."
    parser = argparse.ArgumentParser(prog="dtl", description=description, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"dtl {own_version()}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Callable[[Any], int], text: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        added.register("action", None, _Once)
        added.set_defaults(action=action)
        return added

    demo = command("demo", _demo, "run an example: a transfer between two parts of digit images")
    demo.add_argument("--out", default="dtl-demo", metavar="DIR", help="default: dtl-demo")

    inspect = command("inspect", _inspect, "show how a table is read, with no cluster")
    inspect.add_argument("target", metavar="FILE", help="a table, read as a run's target would be")
    _add_task(inspect)
    _add_json(inspect)
    _add_set(inspect)

    _add_job(run := command("run", _run, "predict a target's labels from a source's"))
    run.add_argument("--dry-run", action="store_true", help="print the plan, and change nothing")

    label = command("label", _label, "open a page on which to label a run's rows")
    label.add_argument("folder", metavar="RUN", help="the run's folder")
    label.add_argument("--port", type=int, default=0, metavar="N", help="default: any free one")
    label.add_argument("--no-browser", action="store_true", help="only print the page's address")

    _add_map(command("map", _map, "bring one embedding model's vectors into another's space"))

    screen = command("screen", _screen, "rank features by their dependence on the label (HSIC)")
    screen.add_argument("source", metavar="FILE", help="the labelled table")
    screen.add_argument("--out", required=True, metavar="DIR", help="where features.csv goes")
    screen.add_argument("--features", type=int, metavar="W", help="how many to keep (default: all)")
    _add_task(screen)
    _add_cluster(screen)

    predict = command("predict", _predict, "label new rows with a run's model, or map them")
    _add_new_rows(predict)
    help_text = "a .parquet or .csv file; or .h5ad, for a copy of FILE with the predictions in obs"
    predict.add_argument("--out", required=True, metavar="FILE", help=help_text)
    help_text = "exit 3 on an alarm or an unreliable or poor model, and 4 on an unchecked one"
    predict.add_argument("--require-reliable", action="store_true", default=None, help=help_text)
    _add_cluster(predict)

    explain = command("explain", _explain, "say which columns or words gave rows their answers")
    _add_new_rows(explain)
    explain.add_argument("--rows", metavar="ID,...", help="ids to explain (default: the first 5)")
    _add_set(explain)

    evaluate = command("evaluate", _evaluate, "score predictions against true labels, even a few")
    evaluate.add_argument("predictions", metavar="PREDICTIONS", help="a file, or the run's folder")
    evaluate.add_argument("target", metavar="LABELS", help="a table with id and label")
    _add_json(evaluate)
    _add_set(evaluate)

    _add_job(command("submit", _submit, "start a run on a cluster, and return at once"))
    for added in (
        command("status", _status, "say how far a run has come, or how it ended"),
        command("cancel", _cancel, "stop a run, so that it can be resumed"),
    ):
        added.add_argument("folder", metavar="DIR", help="the run's folder")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    if argv is None:  # dtl is the program, so it may change process-wide state
        atexit.register(_drop_unwritten_output)
        sys.excepthook = lambda _, error, __: say(redacted("".join(format_exception(error))))
        if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a class's letters
            sys.stdout.reconfigure(errors="backslashreplace")
        gc.set_threshold(50_000)  # frequent collections would only scan the libraries' objects
        atexit.register(gc.freeze)
        # Otherwise BLAS's idle threads spin, on cores that the workers need.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "8")
    arguments = _parser().parse_args(argv)
    # Batch systems stop a job with SIGTERM, which should end it as cleanly as Ctrl-C does.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(arguments.action(arguments))
    except KeyboardInterrupt:
        say("dtl: Interrupted. Run the same command to resume.")
        return FAILED
    except DtlError as error:
        say(f"dtl: {redacted(str(error))}")
        return BAD_INPUT if isinstance(error, InputError) else FAILED
    finally:
        signal.signal(signal.SIGTERM, before)
