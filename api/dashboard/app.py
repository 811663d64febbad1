"""The answers to a browser's GET: a rendered page, or an asset."""

from __future__ import annotations

from functools import cache
from hashlib import sha256
from importlib.resources import files

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from ...core.errors import NotFound
from ...memory.access.caller import Role
from ...memory.notes.notes import Kind, TaskState
from ...memory.repositories.watches import Forge
from ...service.context import RequestContext
from ..advice import browser_hint, for_browser
from ..responses import as_reported
from . import filters, highlighting, pages
from .pages import VIEWS, Page, page
from .request import PAGE_ROWS, PageRequest, address

_CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": _CONTENT_POLICY,
    "x-content-type-options": "nosniff",
    # With `no-referrer`, a browser would hide the origin by which a write is known to be ours.
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def answer(context: RequestContext, http: Request) -> Response:
    path = http.scope["path"]
    if asset := _assets().get(path):
        headers = _HEADERS | {"cache-control": "max-age=31536000, immutable"}
        return Response(asset, headers=headers, media_type=_MEDIA_TYPES[path.rpartition(".")[2]])
    request = PageRequest(context, path, http.query_params, f"http://{http.headers.get('host', '')}")
    try:
        if not (view := VIEWS.get(path) or VIEWS.get(f"{path.rpartition('/')[0]}/*")):
            raise NotFound("There is no page at this address.")
        return _render(request, view(request))
    except Exception as error:
        reported = as_reported(error)
        shown = page("error", error=reported, hint=browser_hint(reported))
        return _render(request, shown._replace(status=reported.status))


def _render(request: PageRequest, shown: Page) -> Response:
    text = _templates().get_template(shown.template).render(shown.values, request=request)
    return HTMLResponse(text.encode(errors="replace"), shown.status, _HEADERS)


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
    environment.filters.update(filters.FILTERS, for_browser=for_browser)
    shared = {
        "address": address,
        "symbol_address": pages.code.symbol_address,
        "seen": pages.inbox.seen,
        "source_lines": highlighting.source_lines,
        "diff_files": highlighting.diff_files,
        "assets_version": sha256(b"".join(_assets().values())).hexdigest()[:12],
        "PAGE_ROWS": PAGE_ROWS,
        "FORGES": list(Forge),
        "KINDS": list(Kind),
        "ROLES": list(Role),
        "TASK_STATES": list(TaskState),
    }
    environment.globals.update(shared)
    return environment
