"""Everything that programs may rely on, as facts about named things. Run this file to record what has been added.

`takes X` is an optional argument and `needs X` a required one. `gives X` is part of an answer. An argument has one fact
for each type or value that it accepts, so that it may come to accept more.
"""

import inspect
import re
import sys
from collections import defaultdict
from pathlib import Path

import yaml
from anchorline import client
from anchorline.api.app import ROUTERS
from anchorline.api.mcp.tools import list_tools
from anchorline.api.openapi import openapi_document
from anchorline.cli.commands import every_command
from anchorline.client import models
from anchorline.core import errors
from anchorline.core.settings import SETTINGS, variable

ROOT = Path(__file__).resolve().parents[2]
SNAPSHOT = Path(__file__).with_name("surface.txt")


def current_surface():
    surface = defaultdict(set)
    for source in (_routes, _tools, _commands, _settings, _python, _typescript, _ci):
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
    """Adds to the snapshot. It gives what is broken, and then writes nothing."""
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
        for method in route.methods - {"HEAD"}:
            yield f"route {method} {route.path}", None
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


def _choices(schema, named):
    if "$ref" in schema:
        return _choices(named[schema["$ref"].rpartition("/")[2]], named)
    return [one for choice in schema["anyOf"] for one in _choices(choice, named)] if "anyOf" in schema else [schema]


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
    """By the path of each field, not by the name of its type, which a program never sees."""
    choices = _choices(schema, named)
    if path:
        yield f"gives {path.lstrip('.')}: {' or '.join(sorted({one.get('type', 'string') for one in choices}))}"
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
                yield from ((f"command {name}", _argument(spelling, required, one)) for one in accepted)


def _settings():
    for name, (default, _) in SETTINGS.items():
        yield "settings", _argument(name, False, type(default).__name__)
        yield "settings", _argument(variable(name), False)


def _python():
    for module in (errors, models):
        for name, kind in inspect.getmembers(module, inspect.isclass):
            if kind.__module__ == module.__name__ and not name.startswith("_"):
                yield f"python {module.__name__}", f"has {name}"
                if module is errors:
                    yield f"python {module.__name__}", f"gives {name} the code {kind.code} and status {kind.status}"
    for name in client.__all__:
        kind = getattr(client, name)
        yield from _signature(f"python {name}", kind)
        for method_name, method in inspect.getmembers(kind, inspect.isfunction):
            if method_name.startswith("_"):
                continue
            yield f"python {name}", f"has {method_name}"
            # The methods of AsyncClient only wrap those of Client.
            if not hasattr(method, "__wrapped__"):
                yield from _signature(f"python {name}.{method_name}", method)


def _signature(thing, function):
    yield thing, None
    parameters = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    for position, one in enumerate(parameters, 1):
        required = one.default is one.empty and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
        yield thing, _argument(one.name, required)
        if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD):
            yield thing, _argument(one.name, required, f"in position {position}")


def _typescript():
    """The fields of its models are those of the routes."""
    sources = {path.stem: path.read_text("utf-8") for path in (ROOT / "sdk/typescript/src").glob("*.ts")}
    listed = ",".join(re.findall(r"^export \{(.*)\}", sources["index"], re.M))
    names = [name.split()[-1] for name in listed.split(",")]
    for module in re.findall(r'^export (?:type )?\* from "\./(\w+)', sources["index"], re.M):
        names += re.findall(r"^export \w+ (\w+)", sources[module], re.M)
    yield from (("typescript", f"has {name}") for name in names)
    declarations = r"^export (?:class|interface) (\w+).*?^\}"
    for found in re.finditer(declarations, sources["connection"] + sources["methods"], re.M | re.S):
        members = re.findall(r"^(?:  (?:async )?|\s+readonly )(\w+)(?:\??:|[(<]| =)", found[0], re.M)
        yield from ((f"typescript {found[1]}", f"has {member}") for member in members)


def _ci():
    for name, about in yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))["inputs"].items():
        yield "action", _argument(name, about.get("required"))
    for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text("utf-8")):
        yield "pre-commit", f"has {hook['id']}"


if __name__ == "__main__":
    sys.exit("\n".join(record(current_surface())) or None)
