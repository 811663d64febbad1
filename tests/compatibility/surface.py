"""What the user docs show to programs, as facts about named things. Run this file to record what has been added.

`takes X` is an optional argument and `needs X` a required one. `gives X` is part of an answer. An argument has one fact
for each type or value that it accepts, so that it may come to accept more.
"""

import dataclasses
import inspect
import json
import re
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import yaml
from anchorline import client
from anchorline.api.app import ROUTERS
from anchorline.api.dashboard.pages import VIEWS
from anchorline.api.mcp.tools import list_tools
from anchorline.api.openapi import openapi_document
from anchorline.api.operations.table import operations
from anchorline.cli.commands import every_command
from anchorline.cli.transfer.files import PASSPHRASE
from anchorline.client import models
from anchorline.core import errors
from anchorline.core.settings import SETTINGS, variable
from anchorline.graph.store.database import SCHEMA
from anchorline.indexer.selection import SETTINGS_FILE, Selection
from anchorline.worker.bot import outgoing
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
SNAPSHOT = Path(__file__).with_name("surface.txt")
CONTRIBUTORS_PAGES = {"adding-a-language.md", "architecture.md", "benchmarks.md", "contributing.md", "glossary.md"}
# The docs list these routes as only for Anchorline's own use. The last stands for all operations.
UNPROMISED_ROUTES = {"/v1/work/{step}", "/v1/stop", "/v1/address", "/v1/{operation}"}
# These properties are named in docs/cypher.md only to say that they are internal.
INTERNAL_PROPERTIES = {"key", "packed"}


def page_text(name):
    return (ROOT / "docs" / name).read_text("utf-8")


@cache
def shown_words(*pages):
    """Return the words that the pages show as code or in a heading. By default, all user pages are read."""
    every_page = [path for path in ROOT.glob("docs/**/*.md") if path.name not in CONTRIBUTORS_PAGES]
    shown = []
    for page in pages or every_page:
        blocks = MarkdownIt().enable("table").parse(page_text(page))
        tokens = [token for block in blocks for token in (block, *(block.children or ()))]
        shown += [token.content for token in tokens if token.type in ("fence", "code_inline")]
        shown += [blocks[index + 1].content for index, block in enumerate(blocks) if block.type == "heading_open"]
    return set(re.findall(r"\w+", " ".join(shown)))


def current_surface():
    surface = defaultdict(set)
    clients = (_routes, _tools, _commands, _python, _typescript, _cypher)
    for source in (*clients, _settings, _dashboard, _metrics, _outgoing_webhook, _ci):
        for thing, fact in source():
            surface[thing] |= {fact} - {None}
    return dict(surface)


def broken_promises(recorded, current):
    broken = []
    for thing, facts in recorded.items():
        if thing not in current:
            broken.append(f"{thing} is gone")
            continue
        kept = current[thing] | {fact.replace("takes", "needs", 1) for fact in current[thing]}
        broken += [f"{thing} no longer {fact}" for fact in facts - kept]
        broken += [f"{thing} now needs {name}" for name in _required(current[thing]) - _required(facts)]
    return sorted(broken)


def read_snapshot(path=SNAPSHOT):
    sections = [section.splitlines() for section in path.read_text("utf-8").split("\n\n") if section]
    return {thing: {fact.strip() for fact in facts} for thing, *facts in sections}


def record(current, path=SNAPSHOT):
    """Add `current` to the snapshot. If it breaks any promises, return those and write nothing."""
    recorded = read_snapshot(path)
    if broken := broken_promises(recorded, current):
        return broken
    sections = [
        "\n  ".join([thing, *sorted(facts | recorded.get(thing, set()))]) for thing, facts in sorted(current.items())
    ]
    path.write_text("\n\n".join(sections) + "\n", "utf-8")
    return []


def _required(facts):
    return {re.split("[ :]", fact)[1] for fact in facts if fact.startswith("needs ")}


def _argument(name, required, accepted=""):
    return f"{'needs' if required else 'takes'} {name}" + (f": {accepted}" if accepted else "")


def _routes():
    for route in (route for router in ROUTERS for route in router.routes):
        if route.name != "page" and route.path not in UNPROMISED_ROUTES:
            yield from ((f"route {method} {route.path}", None) for method in route.methods - {"HEAD"})
    document = openapi_document()
    named = document["components"]["schemas"]
    yield from (("route error", fact) for fact in _answer({"$ref": "ErrorAnswer"}, named, ""))
    for path, methods in document["paths"].items():
        if post := methods.get("post"):
            thing = f"route POST {path}"
            for body in post["requestBody"]["content"].values():
                yield from _request(thing, _choices(body.get("schema", {}), named)[0], named)
            for media_type, body in post["responses"]["200"]["content"].items():
                yield thing, f"gives {media_type}"
                yield from ((thing, fact) for fact in _answer(body["schema"], named, ""))


def _dashboard():
    for path in VIEWS:
        if set(re.findall(r"\w+", path)) <= shown_words("dashboard.md"):
            yield "dashboard", f"has {path}"


def _choices(schema, named):
    if "$ref" in schema:
        return _choices(named[schema["$ref"].rpartition("/")[2]], named)
    if "anyOf" in schema:
        return [choice for alternative in schema["anyOf"] for choice in _choices(alternative, named)]
    return [schema]


def _request(thing, schema, named):
    yield thing, None
    for name, field in schema.get("properties", {}).items():
        for accepted, inner in _accepted(field, named):
            yield thing, _argument(name, name in schema.get("required", ()), accepted)
            if "properties" in inner:
                yield from _request(f"{thing} {name}", inner, named)


def _accepted(schema, named):
    for choice in _choices(schema, named):
        if choice.get("items"):
            yield from ((f"array of {accepted}", inner) for accepted, inner in _accepted(choice["items"], named))
        else:
            yield from ((value, choice) for value in choice.get("enum") or [choice.get("type", "any")])


def _answer(schema, named, path, within=()):
    """Yield a fact for each field of an answer, named by its path, because JSON carries no names of types."""
    choices = _choices(schema, named)
    if path:
        yield f"gives {path.lstrip('.')}: {' or '.join(sorted({choice.get('type', 'string') for choice in choices}))}"
    for choice in choices:
        if choice in within:
            continue
        if choice.get("items"):
            yield from _answer(choice["items"], named, f"{path}[]", within)
        for name, field in choice.get("properties", {}).items():
            yield from _answer(field, named, f"{path}.{name}", (*within, choice))


def _tools():
    for tool in list_tools():
        yield from _request(f"tool {tool['name']}", tool["inputSchema"], {})


def _commands():
    for name, command in every_command().items():
        position = 0
        for spellings, options in command.arguments:
            required = options.get("required")
            if not spellings[0].startswith("-"):
                position += 1
                spellings, required = [f"argument-{position}"], options.get("nargs") not in ("?", "*")
            accepted = [""] if options.get("action") == "store_true" else [*options.get("choices", ["a value"])]
            if options.get("action") == "append" or options.get("nargs") in ("*", "+"):
                accepted.append("several")
            for spelling in spellings:
                yield from ((f"command {name}", _argument(spelling, required, value)) for value in accepted)


def _settings():
    for name, (default, _) in SETTINGS.items():
        yield "settings", _argument(name, False, type(default).__name__)
        yield "settings", _argument(variable(name), False)
    yield "settings", _argument(PASSPHRASE, False)
    for name in re.findall(r"\$\{(\w+)", (ROOT / "docker/compose.yaml").read_text("utf-8")):
        yield "compose", _argument(name, False)
    for field in dataclasses.fields(Selection):
        if field.name in shown_words("languages.md"):
            yield f"file {SETTINGS_FILE}", _argument(field.name, False)


def _python():
    for module, page in ((errors, "server.md"), (models, "reference/operations.md")):
        for name, kind in inspect.getmembers(module, inspect.isclass):
            if kind.__module__ == module.__name__ and name in shown_words(page):
                yield f"python {module.__name__}", f"has {name}"
                if module is errors:
                    yield f"python {module.__name__}", f"gives {name} the code {kind.code} and status {kind.status}"
    for name in client.__all__:
        kind = getattr(client, name)
        yield from _signature(f"python {name}", kind)
        for method_name, method in inspect.getmembers(kind, inspect.isfunction):
            if method_name.removesuffix("_") not in {*operations(), *shown_words("sdks.md")}:
                continue
            yield f"python {name}", f"has {method_name}"
            # The methods of AsyncClient only wrap those of Client.
            if not hasattr(method, "__wrapped__"):
                yield from _signature(f"python {name}.{method_name}", method)


def _signature(thing, function):
    yield thing, None
    parameters = [parameter for name, parameter in inspect.signature(function).parameters.items() if name != "self"]
    for position, parameter in enumerate(parameters, 1):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield thing, _argument("*" if parameter.kind is parameter.VAR_POSITIONAL else "**", False)
            continue
        required = parameter.default is parameter.empty
        # A caller never writes the name of a positional-only parameter.
        name = f"argument-{position}" if parameter.kind is parameter.POSITIONAL_ONLY else parameter.name
        yield thing, _argument(name, required)
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield thing, _argument(name, required, f"in position {position}")


def _typescript():
    """Yield the SDK's exported names and their members. The fields of its models are those of the routes."""
    sources = {path.stem: path.read_text("utf-8") for path in (ROOT / "sdk/typescript/src").glob("*.ts")}
    listed = ",".join(re.findall(r"^export \{(.*)\}", sources["index"], re.M))
    names = [name.split()[-1] for name in listed.split(",")]
    for module in re.findall(r'^export (?:type )?\* from "\./(\w+)', sources["index"], re.M):
        names += re.findall(r"^export \w+ (\w+)", sources[module], re.M)
    shown = shown_words("sdks.md", "reference/operations.md")
    yield from (("typescript", f"has {name}") for name in names if name in shown)
    # Users see these three types only as parts of the client.
    parts = {"Connection": "Client", "ClientOptions": "Client options", "CallOptions": "Client call options"}
    declarations = r"^export (?:class|interface) (\w+).*?^\}"
    for found in re.finditer(declarations, sources["connection"] + sources["methods"], re.M | re.S):
        for member in re.findall(r"^(?:  (?:async )?|\s+readonly )(\w+)(?:\??:|[(<]| =)", found[0], re.M):
            if member in shown_words("sdks.md") or snake_case(member) in operations():
                yield f"typescript {parts.get(found[1], found[1])}", f"has {member}"


def snake_case(name):
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def _cypher():
    for table, columns in re.findall(r"TABLE (\w+)\((.*?)\);", SCHEMA, re.S):
        for column in map(str.strip, columns.split(",")):
            if column.split()[0] not in INTERNAL_PROPERTIES:
                yield f"cypher {table}", f"has {column}"


def _metrics():
    """Yield the metrics that the page lists. A test compares that list with a running server."""
    for name, labels in documented_metrics().items():
        yield f"metric {name}", None
        yield from ((f"metric {name}", f"has {label}") for label in labels)


def documented_metrics():
    rows = re.findall(r"^\| (`anchorline_.*?)\|(.*?)\|", page_text("deployment.md"), re.M)
    return {name: re.findall(r"\w+", labels) for names, labels in rows for name in re.findall(r"\w+", names)}


def _outgoing_webhook():
    """Yield the fields of the page's example that the sender writes. The message has no type to inspect."""
    example = json.loads(page_text("bot.md").split("```json")[1].split("```")[0])
    written = re.findall(r'"(\w+)": ', inspect.getsource(outgoing))
    yield from (("outgoing webhook", f"gives {name}") for name in [*example, *example["data"]] if name in written)


def _ci():
    for name, about in yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))["inputs"].items():
        yield "action", _argument(name, about.get("required"))
    spec, jobs = yaml.safe_load_all((ROOT / "ci/gitlab.yml").read_text("utf-8"))
    yield from (("gitlab", _argument(name, "default" not in about)) for name, about in spec["spec"]["inputs"].items())
    yield from (("gitlab", f"has {job}") for job in jobs)
    for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text("utf-8")):
        yield "pre-commit", f"has {hook['id']}"


if __name__ == "__main__":
    sys.exit("\n".join(record(current_surface())) or None)
