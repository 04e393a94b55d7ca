"""What the page may ask of the server.

Every request brings its own photo, and gets its answer in the reply. So no address leads to a
photo, and tabs cannot be given each other's.
"""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Any
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from torch.nn.modules.module import register_module_forward_pre_hook

from foanet_plugin.errors import FoanetError
from foanet_plugin.inference.restorer import MAX_STRENGTH
from foanet_plugin.ui import photos
from foanet_plugin.ui.choices import Choices

MAX_UPLOAD = 10**9
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _AbandonedError(Exception):
    """Nobody waits for this work any more."""


class Routes:
    """Answers the page, one photo at a time. Work ends early once ``stopping()`` is true."""

    def __init__(self, choices: Choices, stopping: Callable[[], bool]) -> None:
        self.choices, self.stopping, self.worker = choices, stopping, ThreadPoolExecutor(1)

    def app(self) -> Starlette:
        """The ASGI application."""
        routes = [
            Route("/settings", self._settings),
            Route("/preview", self._preview, methods=["POST"]),
            Route("/download", self._download, methods=["POST"]),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ]
        middleware = [
            # A site that points its own name at this computer would count as the same origin.
            Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
            Middleware(BaseHTTPMiddleware, dispatch=_own_page_only),
        ]
        return Starlette(routes=routes, middleware=middleware)

    async def _settings(self, request: Request) -> Response:
        return JSONResponse(
            dict(
                models=self.choices.summaries,
                model=self.choices.first,
                strength=self.choices.strength,
                maxStrength=MAX_STRENGTH,
                maxUpload=MAX_UPLOAD,
            )
        )

    async def _preview(self, request: Request) -> Response:
        """A PNG: of the photo itself without a model, and of a part at full size with a box."""
        query = request.query_params

        def work(photo: photos.Upload) -> Response:
            restore = self._restore(request) if "model" in query else None
            box = photos.Box(*map(int, query["box"].split(","))) if "box" in query else None
            png, (height, width) = photos.preview(photo, restore, box)
            headers = {"Photo-Width": str(width), "Photo-Height": str(height)}
            return Response(png, media_type="image/png", headers=headers)

        return await self._answer(request, work)

    async def _download(self, request: Request) -> Response:
        """The restored file."""

        def work(photo: photos.Upload) -> Response:
            name, content, lost = photos.restored(photo, self._restore(request))
            headers = {"Photo-Name": quote(name), "Photo-Lost": quote("; ".join(lost))}
            return Response(content, media_type="application/octet-stream", headers=headers)

        return await self._answer(request, work)

    def _restore(self, request: Request) -> photos.Restore:
        query = request.query_params
        return self.choices.restore(query["model"], float(query["strength"]))

    async def _answer(
        self, request: Request, work: Callable[[photos.Upload], Response]
    ) -> Response:
        """Do the work on the request's photo, giving up between layers if the page moves on."""
        if not 0 <= int(request.headers.get("content-length", -1)) <= MAX_UPLOAD:
            return PlainTextResponse(f"Send up to {MAX_UPLOAD:,} bytes, with their length.", 413)
        left = Event()

        def check(*_: Any) -> None:
            if left.is_set() or self.stopping():
                raise _AbandonedError

        def run(photo: photos.Upload) -> Response:
            check()
            with register_module_forward_pre_hook(check):
                return work(photo)

        try:
            photo = photos.Upload(request.query_params.get("name", "photo"), await request.body())
            hanging_up = asyncio.ensure_future(request.receive())
            hanging_up.add_done_callback(lambda _: left.set())
            return await asyncio.wrap_future(self.worker.submit(run, photo))
        except FoanetError as error:
            return PlainTextResponse(str(error), 422)
        except _AbandonedError, ClientDisconnect:
            return PlainTextResponse("foanet ui has stopped. Start it again.", 503)


async def _own_page_only(
    request: Request, answer: Callable[[Request], Awaitable[Response]]
) -> Response:
    """Browsers name the site behind every POST, and let no other read or frame a reply."""
    if request.method == "POST" and request.headers.get("origin") != f"http://{request.url.netloc}":
        return PlainTextResponse("Only the page of foanet ui may send photos.", 403)
    response = await answer(request)
    response.headers.update(_HEADERS)
    return response
