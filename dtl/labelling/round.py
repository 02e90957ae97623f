"""One round of labelling: a finished run, its two sheets, and which row comes next.

Labels in pair_next.csv train the model (they "teach"), and those in check_next.csv measure it.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from dtl.errors import InputError
from dtl.inputs.labelling.coding import code_more, renamed
from dtl.inputs.labelling.more_labels import read_label_table
from dtl.inputs.links.pairs import find_ids
from dtl.job.folder.kept_rows import KeptRows
from dtl.job.folder.own_inputs import outside_labels
from dtl.job.folder.sheets import prediction_cells
from dtl.labelling.answers import answer_cell
from dtl.labelling.rows import ShownRow, column_importance, shown_row
from dtl.labelling.sheet import AnswerSheet, Entry
from dtl.labelling.standing import Standing, standing_of
from dtl.model.record import open_model
from dtl.settings.job import JobSettings
from dtl.settings.loading import validated
from dtl.store.folder import RunFolder
from dtl.store.sheets import CHECK_NEXT, PAIR_NEXT
from dtl.tasks.tags.task import tags_in

TURNS = 4  # one row in this many comes from the sheet that is needed less


class Answered(NamedTuple):
    """A saved answer, with the model's prediction, which may be shown now that it is given."""

    label: str  # empty for "can't tell"
    guess: str
    is_new: bool  # false if the row already had this answer, from another tab or an edited sheet


class Round:
    def __init__(self, folder: RunFolder) -> None:
        summary, kept = folder.result(), KeptRows.of(folder)
        if not summary or summary.get("command") != "run":
            raise InputError(f"{folder.url} holds no finished run. Give the --out of `dtl run`.")
        if not kept:
            raise InputError(f"{folder.url} is from an earlier release. Run its job again first.")
        self.summary, self._kept, self._model = summary, kept, open_model(folder.url)
        # Only labels from outside the folder are passed on. If the run trained on its check sheet,
        # that sheet has since been replaced by a new one, which must only measure the model.
        settings = validated(JobSettings, summary["settings"])
        labels = tuple(outside_labels(settings))
        self.settings = settings.model_copy(update={"out": folder.url, "labels": labels})
        self.standing, self._ids = Standing(), kept.rows["ids"]
        self._importance = column_importance(self._model)
        self._teaching, self._checking = (
            AnswerSheet(f"{folder.url}/{name}", settings.target, self._ids)
            for name in (PAIR_NEXT, CHECK_NEXT)
        )
        self._earlier: dict[str, Entry] = {}  # the answers of earlier rounds
        for url in folder.sheets().earlier(PAIR_NEXT):
            entries = AnswerSheet(url, settings.target, self._ids).entries()
            self._earlier |= {name: each for name, each in entries.items() if each.is_done}

    @cached_property
    def _guesses(self) -> dict[str, str]:
        """This run's prediction for each row to check, by id.

        It is not read from the sheet, because a filled sheet still has an earlier run's
        predictions.
        """
        listed = self._kept.listed
        cells = prediction_cells(self._model.table(listed.answers, listed.batches)[0])
        return dict(zip(listed.ids, cells, strict=True))

    def names(self) -> list[str]:
        """Return the classes or tags: the model's, and then those that answers have added."""
        if (task := self._model.task).kind == "number":
            return []
        cells = (e.label for s in (self._teaching, self._checking) for e in s.entries().values())
        given = (tags_in(cell) if task.kind == "tags" else [cell] for cell in cells if cell)
        return [*task.names, *sorted({name for own in given for name in own} - {*task.names})]

    def count_answers(self) -> int:
        """Return the number of answers that no run has used yet."""
        taught = sum(bool(each.label) for each in self._teaching.entries().values())
        entries, seen = self._checking.entries(), self.summary["evidence"]["checked"] or {"rows": 0}
        checked = sum(bool(name in entries and entries[name].label) for name in self._guesses)
        return taught + max(checked - seen["rows"], 0)

    def next_id(self) -> str | None:
        """Return the id of the row to show, or None if both sheets are filled in.

        It is the first open row of one sheet. Most rows come from check_next.csv until the check is
        settled, and from pair_next.csv after that.
        """
        teaching, checking = self._teaching.entries(), self._checking.entries()
        to_teach = (n for n, e in teaching.items() if not e.is_done and n not in self._earlier)
        to_check = (n for n in self._guesses if not (n in checking and checking[n].is_done))
        is_others_turn = self._last_answer()[0] % TURNS == TURNS - 1
        checks = self.standing.wants_checks != is_others_turn
        first, second = (to_check, to_teach) if checks else (to_teach, to_check)
        return next(first, None) or next(second, None)

    def row(self, name: str) -> ShownRow:
        return shown_row(self._kept, int(np.argmax(self._ids == name)), self._importance)

    def _sheet_of(self, name: str) -> AnswerSheet:
        return self._checking if name in self._guesses else self._teaching

    def _last_answer(self) -> tuple[int, str]:
        """Return the serial number and row id of the page's last answer. The number 0 is none."""
        entries = self._teaching.entries() | self._checking.entries()
        return max(((each.number, name) for name, each in entries.items()), default=(0, ""))

    def answer(self, name: str, given: list[str] | None) -> Answered:
        """Return the row's answer, saving `given` unless it has one. None means "can't tell"."""
        if name not in self._ids:
            raise InputError("That row is not among this run's. Load the page again.")
        sheet = self._sheet_of(name)
        entry = sheet.entries().get(name) or self._earlier.get(name) or Entry("", 0, "")
        guess = self._guesses.get(name, entry.prediction)
        if entry.label:
            return Answered(entry.label, guess, is_new=False)
        label = "" if given is None else answer_cell(given, self._model.task.kind, self.names())
        sheet.write(name, label, self._last_answer()[0] + 1)
        return Answered(label, guess, is_new=True)

    def undo(self) -> str | None:
        """Take back the page's last answer, and return its row's id, or None if there is none.

        An answer in the check sheet is kept if the current run does not list its row.
        """
        number, name = self._last_answer()
        if not number or (name in self._checking.entries() and name not in self._guesses):
            return None
        self._sheet_of(name).write(name, "", 0)
        return name

    def update_standing(self) -> Standing:
        """Return and keep the check's result, scored as in a run. Another thread may call this."""
        listed, target = self._kept.listed, self.settings.target
        if not len(listed.ids) or not (table := read_label_table(self._checking.url, target, True)):
            self.standing = Standing()
            return self.standing
        cells = renamed(table.labels, target.label_map, target.task)
        said = code_more(self._model.task, cells, table.place)
        rows, first = np.unique(find_ids(table.ids, listed.ids)[said.rows], return_index=True)
        check = said.where(first)._replace(rows=rows).where(rows >= 0)
        self.standing = standing_of(self._model, listed, check, self.settings.precision)
        return self.standing
