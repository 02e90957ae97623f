"""A local cluster's dashboard, set up when it is first visited. Most runs end with no visit."""

from typing import Any

from distributed import Scheduler
from tornado.httputil import HTTPServerRequest
from tornado.web import Application


class _FirstVisit(Application):
    """Gets a request that no other page answers, and puts the dashboard in its own place."""

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__()
        self._scheduler = scheduler

    def find_handler(self, request: HTTPServerRequest, **options: Any) -> Any:
        from distributed.dashboard.scheduler import connect  # a second's worth of imports

        pages = self._scheduler.http_application
        pages.applications.remove(self)
        connect(pages, self._scheduler.http_server, self._scheduler)
        return pages.find_handler(request, **options)


def offer_dashboard(scheduler: Scheduler) -> None:
    scheduler.http_application.add_application(_FirstVisit(scheduler))
