"""The page's web server. It listens on loopback, and answers only requests that have its token."""

import asyncio
import hmac
import json
import os
import secrets
import sys
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tornado import httpserver, netutil, web

from dtl.errors import DtlError, InputError
from dtl.job.progress import say
from dtl.labelling import views
from dtl.labelling.learning import Learning
from dtl.labelling.round import Round
from dtl.settings.paths import absolute
from dtl.store import files
from dtl.store.folder import SUMMARY, RunFolder
from dtl.store.secrets import redacted, refuse_secrets

LOOPBACK = "127.0.0.1"
HOSTS = {LOOPBACK, "localhost", "[::1]"}  # on any port, as an SSH tunnel may give another
MOST_BYTES = 1 << 20  # of a request


class Site:
    """The state that all browser tabs share: the token, the current round and any running job."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.token = folder, secrets.token_urlsafe(24)
        self.learning: Learning | None = None
        self._round, self._summary = Round(folder), self._read_summary()
        self._round.update_standing()

    def _read_summary(self) -> bytes:
        return files.read_bytes(f"{self.folder.url}/{SUMMARY}")

    @property
    def round(self) -> Round:
        """The round of the last finished run, whether the page or a terminal started that run."""
        if (summary := self._read_summary()) != self._summary:
            if self.folder.summary().get("status") == "done":
                self._round = Round(self.folder)
                self._round.update_standing()
            self._summary = summary
        return self._round


class _Guarded(web.RequestHandler):
    def initialize(self, site: Site) -> None:
        self.site, self.nonce = site, secrets.token_urlsafe()

    def prepare(self) -> None:
        """Refuse other hosts and origins, by which another site's script could reach the rows."""
        request, own = self.request, f"http://{self.request.host}"
        token = request.headers.get("X-Token") or self.get_query_argument("token", "")
        if (
            request.host_name not in HOSTS
            or request.headers.get("Origin", own) != own
            or not hmac.compare_digest(token.encode(), self.site.token.encode())
        ):
            raise web.HTTPError(403)
        sources = f"script-src 'nonce-{self.nonce}'; style-src 'unsafe-inline'; connect-src 'self'"
        limits = "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
        self.set_header("Content-Security-Policy", f"default-src 'none'; {sources}; {limits}")
        self.set_header("Referrer-Policy", "same-origin")
        self.set_header("Cache-Control", "no-store")
        self.set_header("X-Content-Type-Options", "nosniff")

    def log_exception(self, kind: Any, error: Any, trace: Any) -> None:
        """Log unexpected errors only. Tornado's own log would quote the address with its token."""
        if not isinstance(error, web.HTTPError | DtlError | OSError):
            sys.excepthook(kind, error, trace)

    def write_error(self, status_code: int, **details: Any) -> None:
        error, message = details.get("exc_info", [None] * 2)[1], f"{status_code} {self._reason}."
        if status_code == 403:
            message = "Open the whole address that `dtl label` printed. It is new at each start."
        elif isinstance(error, DtlError | OSError):
            self.set_status(400 if isinstance(error, InputError) else 500)
            message = redacted(str(error))
        self.set_header("Content-Type", "text/plain; charset=UTF-8")
        self.set_header("X-Content-Type-Options", "nosniff")
        self.finish(message)


class _Page(_Guarded):
    def get(self) -> None:
        current = self.site.round
        self.write(views.render("label", nonce=self.nonce, summary=current.summary))


class _Report(_Guarded):
    def get(self) -> None:
        self.write(files.read_bytes(f"{self.site.folder.url}/report.html"))


class _State(_Guarded):
    def get(self) -> None:
        """Send all that the page shows, or how far the learning has come."""
        learning = self.site.learning
        if learning and learning.is_alive():
            self.write({"learning": learning.doing()})
            return
        current, error = self.site.round, learning and learning.error
        summary, self.site.learning = current.summary, None
        look = f"{summary['verdict']}{' poor' * summary['evidence']['poor']}"
        result = {"verdict": views.verdict(current), "look": look, "error": error}
        self.write(result | views.question(current, current.next_id()))


class _Standing(_Guarded):
    async def get(self) -> None:
        """Send the check's result. It is scored on another thread, so no answer waits for it."""
        found = await asyncio.to_thread((current := self.site.round).update_standing)
        self.write({"standing": views.standing(current, found)})


class _Answer(_Guarded):
    def _given(self) -> tuple[str, list[str] | None]:
        """Return the request's row id and its labels, which are None for "can't tell"."""
        with suppress(ValueError):
            match json.loads(self.request.body):
                case {"id": str(name), "label": None}:
                    return name, None
                case {"id": str(name), "label": list(given)} if {*map(type, given)} <= {str}:
                    return name, [each.encode(errors="replace").decode() for each in given]
        raise InputError("An answer has an `id`, and a list of names or null as its `label`.")

    def post(self) -> None:
        answered = (current := self.site.round).answer(*self._given())
        told = views.render("answered", answered=answered, task=current.summary["task"])
        self.write({"told": told} | views.question(current, current.next_id()))


class _Undo(_Guarded):
    def post(self) -> None:
        name = (current := self.site.round).undo()
        told = "The last answer is taken back." if name else "There is no answer to take back."
        self.write({"told": told} | views.question(current, name or current.next_id()))


class _Learn(_Guarded):
    def post(self) -> None:
        if not (self.site.learning and self.site.learning.is_alive()):
            self.site.learning = Learning(self.site.round.settings)
            self.site.learning.start()
        self.write({"learning": self.site.learning.doing()})


_ROUTES = {"": _Page, "report": _Report, "state": _State, "standing": _Standing}
_ROUTES |= {"answer": _Answer, "undo": _Undo, "learn": _Learn}


def _has_screen() -> bool:
    """Return whether there is a display. Without one, Python would open a text-mode browser."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def _redirect_to(address: str, cleanup: ExitStack) -> str:
    """Return the URL of a file that sends a browser on to `address`, until the `cleanup`.

    Other users can read a browser's command line, so the token must not be part of that. The file
    is private, and lies in the home folder because a sandboxed browser has a /tmp of its own.
    """
    folder = cleanup.enter_context(TemporaryDirectory(prefix="dtl-label-", dir=Path.home()))
    page = Path(folder, "open.html")
    page.write_text(f'<meta http-equiv="refresh" content="0; url={address}">')
    return page.as_uri()


async def _serve(site: Site, port: int, opens_browser: bool, show: Callable[[str], None]) -> None:
    try:
        sockets = netutil.bind_sockets(port, LOOPBACK)
    except (OSError, OverflowError) as error:
        raise InputError(f"The port {port} cannot be used: {error}. Give another --port.") from None
    routes: Any = [(f"/{path}", handler, {"site": site}) for path, handler in _ROUTES.items()]
    application = web.Application(
        routes,
        log_function=lambda _: None,
        default_handler_class=_Guarded,
        default_handler_args={"site": site},
    )
    httpserver.HTTPServer(application, max_body_size=MOST_BYTES).add_sockets(sockets)
    show(address := f"http://{LOOPBACK}:{sockets[0].getsockname()[1]}/?token={site.token}")
    say("Open that address to label rows. Each answer is saved at once. Press Ctrl-C to stop.")
    with ExitStack() as cleanup:
        if opens_browser and _has_screen():
            with suppress(OSError):
                await asyncio.to_thread(webbrowser.open, _redirect_to(address, cleanup))
        await asyncio.Event().wait()


def serve(path: str, port: int, opens_browser: bool, show: Callable[[str], None]) -> None:
    """Serve the page of a run's folder until interrupted. `show` is given its address."""
    refuse_secrets({"RUN": path})
    site = Site(RunFolder(absolute(path)))
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(site, port, opens_browser, show))
