"""The page's Learn button, which runs the job again on a thread of the server's process."""

import threading
import time
from traceback import format_exc

from dtl.errors import DtlError
from dtl.job.progress import Progress, say
from dtl.job.run import run
from dtl.settings.job import JobSettings
from dtl.store.secrets import redacted

_DOING = {
    "": "Reading the tables",
    "ingest": "Reading the tables",
    "screening": "Looking at the columns",
    "knn": "Finding rows that are alike",
    "laplacian": "Finding rows that are alike",
    "eigensolve": "Finding rows that are alike",
    "bridge": "Learning",
    "propagation": "Learning",
    "predictions": "Predicting the rows",
    "calibration": "Judging the predictions",
    "model": "Building the model",
}


class Learning(threading.Thread):
    """A run in the background. If the server is killed, the next run resumes this one."""

    def __init__(self, settings: JobSettings) -> None:
        super().__init__(name="dtl learning", daemon=True)
        self.error: str | None = None
        self._settings, self._progress, self._since = settings, Progress(), time.monotonic()

    def run(self) -> None:
        try:
            run(self._settings, self._progress)
        except DtlError as error:
            self.error = redacted(str(error))
        except Exception as error:  # the page must say that it has failed, whatever the cause
            say(redacted(format_exc()))
            self.error = redacted(repr(error))

    def doing(self) -> str:
        """Return a line with the run's current stage and the seconds since it started."""
        stage = self._progress.snapshot()["stage"]
        return f"{_DOING[stage]}… {time.monotonic() - self._since:.0f} s"
