"""Real Chromium on a real server. A test fails if any page that it opened logged an error.

Each test has a server of its own, unless it asks for `shared_site`, which costs much less. A whole module does so with
`pytestmark = pytest.mark.usefixtures("shared_site")`. Its tests then need repositories and namespaces of their own.
"""

import html
import json
import os
import shutil
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from anchorline.api.dashboard.app import answer
from anchorline.client import Client
from anchorline.service.context import RequestContext
from axe_playwright_python.base import AXE_SCRIPT
from harness import Cli
from playwright.sync_api import expect, sync_playwright
from starlette.requests import Request

expect.set_options(timeout=60_000)

# Only what is needed leaves the page: the whole report takes longer to pass on than to make.
_SERIOUS_FINDINGS = """async () => {
    const { violations } = await axe.run({ resultTypes: ["violations"], selectors: false });
    const serious = violations.filter((one) => ["serious", "critical"].includes(one.impact));
    return serious.flatMap((one) => one.nodes.map((node) => [location.href, one.id, node.html]));
}"""


@dataclass
class Site:
    cli: Cli
    url: str

    @property
    def sign_in(self):
        """A new link that signs the home's owner in."""
        return f"{self.url}/sign-in#ticket={self.call('browser_ticket')['ticket']}"

    def call(self, operation, /, **fields):
        """As the home's owner."""
        with pytest.MonkeyPatch.context() as patch:
            for name, value in self.cli.environment.items():
                patch.setenv(name, value)
            fields = json.loads(json.dumps(fields, default=os.fspath))
            return Client(home=self.cli.home).call(operation, **fields)


@contextmanager
def serving(home):
    cli = Cli(home, ANCHORLINE_EMBEDDING_MODEL="none")
    yield Site(cli, cli("/", "open", "--port", 0, "--no-browser", "--json").json["url"])
    cli.stop()


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture
def site(request, tmp_path):
    if "shared_site" in request.fixturenames:
        yield request.getfixturevalue("shared_site")
    else:
        with serving(tmp_path / "home") as site:
            yield site


@pytest.fixture
def get(service):
    """Renders a page in this process, with no server or browser. Gives its status and its text."""

    def get(address, by=None):
        path, _, query = address.partition("?")
        request = Request({"type": "http", "path": path, "query_string": query.encode(), "headers": []})
        response = answer(RequestContext(service.home, caller=by) if by else service, request)
        return response.status_code, html.unescape(response.body.decode())

    return get


# Not for the whole session: while Playwright runs, no other test in this thread can start an event loop.
@pytest.fixture(scope="package")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="package")
def browser(playwright):
    # The headless shell is the same engine, at half the cost.
    program = next(filter(None, map(shutil.which, ("chromium-headless-shell", "chromium", "chromium-browser"))), None)
    assert program, "These tests need chromium on PATH. scripts/test installs it."
    return playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def refusals():
    """The statuses that a test expects the browser to log, in order."""
    return []


@pytest.fixture
def page(browser, site, refusals):
    context = browser.new_context(base_url=site.url, viewport={"width": 1280, "height": 800})
    context.set_default_timeout(60_000)
    errors, elsewhere = [], []
    context.on("console", lambda message: message.type == "error" and errors.append(message.text))
    context.on("weberror", lambda error: errors.append(str(error.error)))
    context.on("request", lambda request: request.url.startswith(site.url) or elsewhere.append(request.url))
    page = context.new_page()
    page.goto(site.sign_in)
    page.wait_for_url(f"{site.url}/")
    yield page
    context.close()
    assert [error.partition("status of ")[2][:3] or error for error in errors] == list(map(str, refusals))
    assert not elsewhere


@pytest.fixture
def serious_findings(page):
    def find():
        # The page's policy allows no script tag, and Playwright's own `evaluate` is slow with so long a script.
        session = page.context.new_cdp_session(page)
        session.send("Runtime.evaluate", {"expression": AXE_SCRIPT})
        session.detach()
        return page.evaluate(_SERIOUS_FINDINGS)

    return find
