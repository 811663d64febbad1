"""Answers a browser's GET with a page or an asset."""

from __future__ import annotations

from functools import cache
from hashlib import sha256
from importlib.resources import files

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ...core.errors import NotFound
from ...memory.notes.notes import Kind, TaskState
from ...service.context import RequestContext
from ..responses import as_reported
from . import code_pages, health_pages, highlighting, memory_pages, repository_pages, review_pages, team_pages, wording
from .visit import PAGE_ROWS, VIEWS, Page, Visit, address, page

__all__ = ["answer", "code_pages", "health_pages", "memory_pages", "repository_pages", "review_pages", "team_pages"]

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "x-content-type-options": "nosniff",
    # With `no-referrer`, a browser would hide the origin by which a write is known to be ours.
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def answer(context: RequestContext, request: Request) -> Response:
    path = request.scope["path"]
    if asset := _assets().get(path):
        headers = _HEADERS | {"cache-control": "max-age=31536000, immutable"}
        return Response(asset, headers=headers, media_type=_MEDIA_TYPES[path.rpartition(".")[2]])
    visit = Visit(context, path, request.query_params, f"http://{request.headers.get('host', '')}")
    try:
        if not (view := VIEWS.get(path) or VIEWS.get(f"{path.rpartition('/')[0]}/*")):
            raise NotFound("There is no page at this address.")
        return _rendered(visit, view(visit), 200)
    except Exception as error:
        reported = as_reported(error)
        return _rendered(visit, page("error", error=reported), reported.status)


def _rendered(visit: Visit, shown: Page, status: int) -> Response:
    text = _templates().get_template(shown.template).render(shown.values, visit=visit)
    return HTMLResponse(text.encode(errors="replace"), status, _HEADERS)


@cache
def _assets() -> dict[str, bytes]:
    return {f"/assets/{file.name}": file.read_bytes() for file in (files(str(__package__)) / "assets").iterdir()}


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(str(__package__)),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(wording.FILTERS)
    shared = {
        "address": address,
        "symbol_address": code_pages.symbol_address,
        "seen": review_pages.seen,
        "source_lines": highlighting.source_lines,
        "diff_lines": highlighting.diff_lines,
        "assets_version": sha256(b"".join(_assets().values())).hexdigest()[:12],
        "PAGE_ROWS": PAGE_ROWS,
        "KINDS": list(Kind),
        "TASK_STATES": list(TaskState),
    }
    environment.globals.update(shared)
    return environment
