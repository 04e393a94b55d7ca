"""Starts and stops the page's server."""

import os
import signal
import socket
import webbrowser
from threading import Thread

from foanet_plugin.errors import FoanetError, require
from foanet_plugin.inference import Restorer
from foanet_plugin.ui.choices import Choices
from foanet_plugin.ui.photos import clear_leftovers

_LOOPBACK = "127.0.0.1"
_PORTS = range(7860, 7960)


def serve(restorer: Restorer, port: int | None, open_browser: bool) -> None:
    """Serve the page on the loopback address until interrupted. ``restorer`` is chosen at first."""
    uvicorn = require("uvicorn", "ui")
    require("starlette", "ui")
    from foanet_plugin.ui.routes import Routes

    clear_leftovers()
    app = Routes(Choices(restorer), stopping=lambda: server.should_exit).app()
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", lifespan="off"))
    if os.name == "posix" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        # A closed terminal stops the server as cleanly as SIGTERM does.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with _listen(port) as listener:
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
        print(f"Serving on {address} (Ctrl-C stops)", flush=True)  # noqa: T201
        if open_browser:  # Some browsers' commands return only when they close.
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.run([listener])


def _listen(port: int | None) -> socket.socket:
    for candidate in _PORTS if port is None else [port]:
        try:
            return socket.create_server((_LOOPBACK, candidate))
        except (OSError, OverflowError) as error:
            reason = os.strerror(error.errno or 0) if isinstance(error, OSError) else "No such port"
    raise FoanetError(f"Cannot listen on port {candidate}: {reason}. Choose another --port.")
