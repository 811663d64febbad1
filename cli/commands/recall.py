"""`recall`."""

from __future__ import annotations

from .. import output
from ..command import Run, argument, command
from ..output import Json, notes, say, styled, warn
from ..output.notes import say_anchor, say_text
from .options import ONLY_IN, given, read_text


@command(
    "recall",
    "Find what the team knows",
    argument("query", metavar="QUERY", help="a question or a few words, in quotes"),
    argument("--namespace", action="append", metavar="N", help="only this one, or those that match team/*; repeatable"),
    argument("--kind", action="append", metavar="K", help="such as rule, episode, task or all; repeatable"),
    argument("--limit", type=int, metavar="N", help="how many notes; 10 if not given"),
    argument("--as-of", metavar="DATE", help="what was known at the end of that day, or at that time"),
    argument("--budget", type=int, metavar="TOKENS", help="as many whole notes as fit in so many tokens"),
    argument("--run", metavar="NAME", help="record what is found as loaded by this run"),
    argument("--without", action="append", metavar="CHANNEL", help="such as meaning or turns; repeatable"),
    where=True,
)
def recall(run: Run) -> None:
    """Searches facts, preferences, procedures, rules and documents, unless --kind names others. When no note answers
    the question, the nearest are still shown, marked as weak."""
    fields = {name: getattr(run.args, name) for name in ("query", "limit", "as_of", "budget", "run", "without")}
    lists = {name: ",".join(getattr(run.args, name) or ()) for name in ("namespace", "kind")}
    run.show(run.ask("recall", **fields, **lists), _say_results)


def _say_results(answer: Json) -> None:
    if not answer["answerable"]:
        output.warn(styled("No note answers this." + " The nearest:" * bool(answer["results"]), "yellow"))
    for number, result in enumerate(answer["results"]):
        if number:
            say()
        _say_result(result)
    if answer["detail"]:
        output.warn(styled(answer["detail"], "dim"))


def _say_result(result: Json) -> None:
    about = f"{result['kind']} in {result['namespace']} by {result['author']}, {result['updated_at'][:10]}"
    marks = [result["weak"] and "weak", result["retired"] and "retired", result["superseded_at"] and "superseded"]
    marks += [
        result["draft"] and "draft",
        result["task_state"],
        *(f"conflicts with {rival['id']}" for rival in result["conflicts"]),
    ]
    say(styled(result["id"], "bold"), styled(about, "dim"), *(styled(f"({mark})", "yellow") for mark in marks if mark))
    _say_turns(result, -1)
    say_text(f"… {result['excerpt']} …" if result["excerpt"] else result["text"])
    _say_turns(result, 1)
    for value in result["earlier"]:
        say(" ", styled(f"until {value['until'][:10]}:", "yellow"), " ".join(value["text"].split()))
    for anchor in result["anchors"]:
        say_anchor(anchor)
    parts = ", ".join(
        f"{name} {part:.2f}" for name, part in result["scores"].items() if name != "total" and abs(part) >= 0.005
    )
    say(" ", styled(f"score {result['scores']['total']:.2f}" + f": {parts}" * bool(parts), "dim"))


def _say_turns(result: Json, offset: int) -> None:
    for turn in result["around"]:
        if turn["offset"] == offset:
            say(" ", styled(" ".join(turn["text"].split()), "dim"))


@command(
    "entity list",
    "List the people, systems and code that notes name",
    argument("containing", metavar="TEXT", nargs="?", help="only names with this text"),
    ONLY_IN,
    argument("--limit", metavar="N", type=int, help="default: 50"),
)
def list_entities(run: Run) -> None:
    run.show(run.call("entity_list", **given(run, "containing", "namespace", "limit")), _say_entities)


@command(
    "entity show",
    "Show what notes say of an entity, and when it held",
    argument("name", metavar="NAME", help="as `entity list` gives it, in any case of letters"),
    ONLY_IN,
    argument("--limit", metavar="N", type=int, help="how many notes (default: 20)"),
    where=True,
)
def show_entity(run: Run) -> None:
    run.show(run.ask("entity_show", **given(run, "name", "namespace", "limit")), _say_entity)


def _say_entities(answer: Json) -> None:
    output.table(["entity", "notes"], [[styled(one["name"], "cyan"), one["notes"]] for one in answer["entities"]])
    if not answer["entities"]:
        say("No note names one.")


def _say_entity(answer: Json) -> None:
    symbol = answer["symbol"]
    say(styled(answer["name"], "bold"), styled(f"{symbol['path']}:{symbol['line']}" if symbol else "", "cyan"))
    rows = [
        [
            f"{one['subject']} {one['predicate']} {one['object']}",
            f"{one['since'][:10]} to {one['until'][:10]}" if one["until"] else f"since {one['since'][:10]}",
            styled(one["note"], "dim"),
        ]
        for one in answer["relations"]
    ]
    output.table([], rows, indent=2)
    say()
    notes.say_table(answer["notes"])
    if answer["total"] > len(answer["notes"]):
        say(styled(f"{answer['total']:,} notes name it. --limit shows more.", "dim"))


_NAME = argument("name", metavar="NAME", help="your name for it")


@command(
    "ask",
    "Answer a question from notes and code, with citations",
    argument("query", metavar="QUESTION", help="in quotes"),
    argument("--namespace", metavar="N", help="only these notes, such as a,b or team/*"),
    where=True,
)
def ask(run: Run) -> None:
    """Without a language model (see `provider add`), it prints the evidence."""
    run.show(run.ask("ask", **given(run, "query", "namespace")), _say_answer)


@command(
    "provider add",
    "Let `ask` and `dream` use a language model",
    _NAME,
    argument("--api", choices=("ollama", "openai", "anthropic"), required=True, help="which API it speaks"),
    argument("--url", required=True, help="for openai, the part before /chat/completions"),
    argument("--model", required=True, help="as the provider names it"),
    argument("--key-file", metavar="FILE", help="holds its key; - is standard input"),
    argument("--input-price", type=float, metavar="USD", help="for a million tokens read"),
    argument("--output-price", type=float, metavar="USD", help="for a million tokens written"),
)
def add_provider(run: Run) -> None:
    """Providers are tried in the order in which they were added. Notes, code and transcripts are sent to them."""
    from pathlib import Path

    file = run.args.key_file
    key = file and (read_text(file) if file == "-" else Path(run.path(file)).read_text("utf-8-sig", "replace"))
    fields = given(run, "name", "api", "url", "model", "input_price", "output_price")
    run.show(run.call("provider_add", key=key, **fields), _say_providers)


@command("provider list", "List the language models, and what each has cost")
def list_providers(run: Run) -> None:
    run.show(run.call("provider_list"), _say_providers)


@command("provider remove", "Remove a language model and its key", _NAME)
def remove_provider(run: Run) -> None:
    run.show(run.call("provider_remove", name=run.args.name), _say_providers)


def _say_answer(answer: Json) -> None:
    if answer["status"] != "evidence":
        say(answer["answer"] or "I do not know: nothing that was found answers this.")
    for warning in answer["warnings"]:
        say(styled(warning, "yellow"))
    for one in answer["evidence"]:
        if one["cited"] or not answer["answer"]:
            say(styled(f"[{one['number']}]", "bold"), styled(one["source"], "cyan"), styled(one["about"], "dim"))
            say_text(one["text"])
    model = answer["model"] and f"By {answer['model']}, for ${answer['cost']:.4f}."
    if remark := f"{answer['detail']} {model}".strip():
        warn(styled(remark, "dim"))


def _say_providers(answer: Json) -> None:
    rows = [
        [
            *(styled(one["name"], "cyan"), one["api"], one["url"], one["model"], "set" if one["has_key"] else "none"),
            *(one["calls"], one["failures"], one["input_tokens"] + one["output_tokens"], f"${one['cost']:.4f}"),
        ]
        for one in answer["providers"]
    ]
    output.table(["provider", "api", "url", "model", "key", "calls", "failed", "tokens", "cost"], rows)
    if not rows:
        say("No language model is set up. `anchorline provider add` adds one.")
