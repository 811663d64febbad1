"""What the pages point at exists: other pages and their headings, commands, flags, settings, routes and files."""

import re
import shlex
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from anchorline.api.app import ROUTERS
from anchorline.cli.commands import GROUPS, every_command
from anchorline.core.settings import SETTINGS, variable
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "sdk/typescript/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FLAG = re.compile(r"(?<![\w-])(--[a-z][\w-]*|-[a-zA-Z]\b)")
FOLDERS = [folder.name for folder in ROOT.iterdir() if folder.is_dir() and folder.name[0].isalpha()]
# Read by the compose file, and by `export --encrypt`.
OTHER_VARIABLES = {"ANCHORLINE_LISTEN", "ANCHORLINE_WORKERS", "ANCHORLINE_WORKER_TOKEN", "ANCHORLINE_PASSPHRASE"}


@cache
def tokens_of(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text("utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def headings_of(page):
    tokens = tokens_of(page)
    titles = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links_of(page):
    written = [token.attrs.get("href") or token.attrs.get("src") for token in tokens_of(page)]
    local = [link for link in map(urlsplit, filter(None, written)) if not link.scheme]
    return [((page.parent / unquote(link.path)).resolve() if link.path else page, link.fragment) for link in local]


def dead_links(page):
    return [
        f"{target.name}#{heading}"
        for target, heading in links_of(page)
        if not target.exists() or (heading and heading not in headings_of(target))
    ]


def unknown_names(page):
    spans = [token.content for token in tokens_of(page) if token.type == "code_inline"]
    blocks = [token.content.replace("\\\n", " ") for token in tokens_of(page) if token.type == "fence"]
    code = "\n".join([*spans, *blocks])
    calls = re.findall(r"(?:^|[ (]|scripts/)anchorline ((?:-C \S+ )?[a-z][^\n|;&)#<>]*)", code, re.M)
    calls += [span for span in spans if span.split()[0] in first_words() and " " in span]
    unknown = [problem for call in calls for problem in problems_of_call(call)]
    unknown += [
        flag for span in spans if span.startswith("--") for flag in FLAG.findall(span) if flag not in any_flag()
    ]
    unknown += set(re.findall(r"ANCHORLINE_[A-Z_]+", code)) - {*map(variable, SETTINGS), *OTHER_VARIABLES}
    for name, rest in re.findall(r"-m bench\.([a-z_]+)(.*)", code):
        script = ROOT / "bench" / f"{name}.py"
        flags = [flag for flag in FLAG.findall(rest) if script.exists() and f'"{flag}"' not in script.read_text()]
        unknown += [f"bench.{name} {flag}" for flag in flags] if script.exists() else [f"bench.{name}"]
    paths = [span for span in spans if re.fullmatch(rf"(?:{'|'.join(FOLDERS)})/[a-z_][a-z_/.-]*", span)]
    return unknown + [path for path in paths if not (ROOT / path).exists()]


def problems_of_call(call):
    call = re.sub(r"""^-C \S+ |"[^"]*"|'[^']*'""", "", call)
    words = shlex.split(call.replace("'", "").replace('"', ""))
    if words[0] == "help":
        return [] if " ".join(words[1:]) in {"", *GROUPS} else problems_of_call(" ".join(words[1:]))
    command = every_command().get(" ".join(words[:2])) or every_command().get(words[0])
    if command is None:
        return (
            [] if words[0] in first_words() and (len(words) == 1 or not words[1].islower()) else [" ".join(words[:2])]
        )
    return [f"{command.name} {flag}" for flag in FLAG.findall(call) if flag not in {*flags_of(command), "--help"}]


def flags_of(command):
    return {name for names, _ in command.arguments for name in names}


@cache
def first_words():
    return {name.split()[0] for name in every_command()}


@cache
def any_flag():
    of_scripts = {flag for path in ROOT.glob("bench/*.py") for flag in FLAG.findall(path.read_text())}
    return of_scripts.union(*map(flags_of, every_command().values()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_what_a_page_points_at_exists(page):
    assert dead_links(page) + unknown_names(page) == []


def test_a_wrong_page_is_noticed(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "# A `title`\n\n[a](#a-title) [b](#other) [c](gone.md) `note lst` `note list --stale --old` `--nonesuch`\n"
        "`api/gone.py` `python -m bench.gone`\n\n```sh\nANCHORLINE_HOUSE=x anchorline indx .\n```\n"
    )
    assert dead_links(page) == ["page.md#other", "gone.md#"]
    expected = ["indx .", "note lst", "note list --old", "--nonesuch", "ANCHORLINE_HOUSE", "bench.gone", "api/gone.py"]
    assert unknown_names(page) == expected


def test_every_page_can_be_reached_from_the_readme():
    reached = [ROOT / "README.md"]
    for page in reached:
        reached += {target for target, _ in links_of(page) if target in PAGES and target not in reached}
    assert set(ROOT.glob("docs/**/*.md")) - set(reached) == set()


def test_every_route_beside_the_operations_is_listed():
    text = (ROOT / "docs/server.md").read_text("utf-8")
    routes = [route for router in ROUTERS for route in router.routes if route.name != "page"]
    written = [
        f"`{method} {re.sub(r'{(.*)}', lambda name: name[1].upper(), route.path)}`"
        for route in routes
        for method in route.methods - {"HEAD"}
    ]
    assert [route for route in written if route not in text] == []


def test_the_dashboard_names_only_commands_that_exist():
    templates = (ROOT / "api/dashboard/templates").iterdir()
    calls = [call for file in templates for call in re.findall(r"(?:<code>|`)anchorline ([^<`{]+)", file.read_text())]
    assert len(calls) > 4 and [problem for call in calls for problem in problems_of_call(call)] == []
