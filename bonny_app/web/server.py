"""The routes, and the guards in front of them."""

import mimetypes
import re
import secrets
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Literal

import uvicorn
from fastapi import Body, FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from bonny_app import terminal
from bonny_app.web.lobby import Lobby
from bonny_app.web.replay_session import ReplaySession
from bonny_env import PolicyError, Replay, Rules
from bonny_env.render import art, teaching
from bonny_env.support import Json

MAX_REQUEST_BYTES = 4096
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
Whole = Annotated[int, Body(strict=True)]


def table_app(lobby: Lobby) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.post("/api/games")
    def start(opponents: Annotated[list[str], Body(embed=True)]) -> Response:
        return JSONResponse(lobby.start(opponents))

    @app.get("/api/games/{key}")
    def look(key: str) -> Response:
        return JSONResponse(lobby.look(key))

    @app.post("/api/games/{key}/moves")
    def move(key: str, number: Whole, action: Whole) -> Response:
        return JSONResponse(lobby.move(key, number, action))

    @app.get("/api/games/{key}/replay")
    def download(key: str) -> Response:
        headers = {"Content-Disposition": 'attachment; filename="bonny-replay.json"'}
        return Response(lobby.replay_session(key).replay.to_json(), media_type="application/json", headers=headers)

    @app.get("/api/games/{key}/position")
    def position(key: str) -> Response:
        return JSONResponse(lobby.position(key))

    _add_viewer(app, "/api/games/{key}/replay", lambda request: lobby.replay_session(request.path_params["key"]))
    setup = {"offered": lobby.offered, "players": lobby.rules.num_players, "target": lobby.rules.target_coins}
    return _finished(app, lobby.rules, setup | {"strengths": lobby.strengths, "tables": lobby.tables})


def replay_app(replay: Replay, seat: int | None) -> FastAPI:
    """With a seat, no reply holds more than that seat saw."""
    app, replay_session = FastAPI(openapi_url=None), ReplaySession(replay)
    replay_session.frames(seat)  # a wrong seat shows now, in the terminal

    @app.get("/api/replay")
    def frames_with_chances(viewer: Annotated[int | None, Query(alias="seat")] = None) -> Response:
        return JSONResponse(replay_session.frames_with_chances(_allowed(viewer, seat)))

    _add_viewer(app, "/api/replay", lambda _: replay_session, seat)
    return _finished(app, replay.rules, {"replay": True, "seat": seat})


def _add_viewer(
    app: FastAPI, path: str, find: Callable[[Request], ReplaySession], only_seat: int | None = None
) -> None:
    """A request that names a seat gets that seat's view. The review of a seat takes `hands=open` for more."""

    @app.get(f"{path}/frames")
    def frames(request: Request, seat: int | None = None) -> Response:
        return JSONResponse(find(request).frames(_allowed(seat, only_seat)))

    @app.get(f"{path}/review")
    def review(request: Request, seat: int | None = None, hands: Literal["open", "hidden"] = "hidden") -> Response:
        reviewed = _allowed(seat, only_seat, hands == "open") or 0
        return JSONResponse(find(request).review(reviewed, hands == "open"))

    @app.get(f"{path}/position")
    def position(request: Request, move: int, seat: int | None = None) -> Response:
        return JSONResponse(find(request).position(move, _allowed(seat, only_seat)))


def _allowed(seat: int | None, only_seat: int | None, wants_open_hands: bool = False) -> int | None:
    """The seat whose view a request gets."""
    if only_seat is not None and (seat not in (None, only_seat) or wants_open_hands):
        raise HTTPException(403, f"this server shows only what seat {only_seat} saw")
    return only_seat if seat is None else seat


def run(app: FastAPI, port: int) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise OSError(f"cannot listen on port {port} ({error.strerror}): choose another with --port") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an ACK
        terminal.note(f"Open http://127.0.0.1:{listener.getsockname()[1]}/ in a browser. Ctrl-C stops the server.")
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def _finished(app: FastAPI, rules: Rules, setup: Json) -> FastAPI:
    """Adds what both apps have: the page, its set-up, and the guards."""
    server = secrets.token_hex(8)  # a page names the one that it was loaded from

    @app.get("/api/setup")
    def describe() -> Response:
        colours = {"dice": art.DIE_COLOURS, "seats": art.SEAT_COLOURS}
        sides = rules.to_dict()["sides"]
        words = {"cards": teaching.card_texts(rules), "rulebook": teaching.rulebook(rules)}
        return JSONResponse(setup | words | {"icons": art.ICONS, "colours": colours, "sides": sides, "server": server})

    @app.exception_handler(ValueError)
    def refuse(_: Request, error: Exception) -> Response:
        # An opponent's error describes its position, hand and all, so that goes to the terminal only.
        if isinstance(error, PolicyError):
            terminal.note(f"error: {error}")
            return JSONResponse({"detail": "an opponent failed to move: the server's terminal says why"}, 500)
        return JSONResponse({"detail": str(error)}, 400)

    @app.middleware("http")
    async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        host, length = request.headers.get("host", ""), request.headers.get("content-length", "0")
        if not _LOCAL_HOST.fullmatch(host) or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            response: Response = JSONResponse({"detail": "only this machine's own page may use this server"}, 403)
        elif "transfer-encoding" in request.headers or not length.isdecimal() or int(length[:12]) > MAX_REQUEST_BYTES:
            response = JSONResponse(
                {"detail": f"a request must state its length, of at most {MAX_REQUEST_BYTES} bytes"}, 413
            )
        elif request.headers.get("bonny-server", "") not in ("", server):
            response = JSONResponse({"detail": "the server has been restarted: reload the page"}, 412)
        else:
            response = await proceed(request)
        response.headers.update(_HEADERS)
        return response

    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, which browsers refuse as a module
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
