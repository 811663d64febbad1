"""The commands that find what the team knows: `recall`, `entity` and `ask`, and `provider` for its language models."""

from __future__ import annotations

from .. import output
from ..command import CommandRun, argument, command, forward, integer
from ..output import Json, echo, notes, styled, warn
from ..output.code import print_paragraphs
from ..output.notes import print_anchor, print_text
from .options import ONLY_IN, read_file

_NAME = argument("name", metavar="NAME", help="your name for it")


@command(
    "recall",
    "Find what the team knows",
    argument("query", metavar="QUERY", help="a question or a few words, in quotes"),
    argument(
        "--namespace", action="append", metavar="N", help="only this namespace, or those that match team/*; repeatable"
    ),
    argument("--kind", action="append", metavar="K", help="such as rule, episode, task or all; repeatable"),
    integer("--limit", "how many notes; 10 if not given"),
    argument("--as-of", metavar="DATE", help="what was known at the end of that day, or at that time"),
    argument("--budget", type=int, metavar="TOKENS", help="as many whole notes as fit in this many tokens"),
    argument("--run", metavar="NAME", help="record what is found as loaded by this run"),
    argument("--without", action="append", metavar="CHANNEL", help="such as meaning or turns; repeatable"),
    where=True,
)
def recall(run: CommandRun) -> None:
    """Searches facts, preferences, procedures, rules and documents, unless --kind names others. When no note answers
    the question, the nearest are still shown, marked as weak. Paragraphs of the repository's own documents follow,
    unless --namespace, --kind or --as-of is given."""
    fields = run.fields("query", "limit", "as_of", "budget", "run", "without")
    lists = {name: ",".join(getattr(run.args, name) or ()) for name in ("namespace", "kind")}
    run.show(run.query("recall", **fields, **lists), _print_results)


@forward(
    "entity list",
    "List the people, systems and code that notes name",
    argument("containing", metavar="TEXT", nargs="?", help="only names with this text"),
    ONLY_IN,
    integer("--limit", "default: 50"),
)
def entity_list(answer: Json) -> None:
    rows = [[styled(entity["name"], "cyan"), entity["notes"]] for entity in answer["entities"]]
    output.table(["entity", "notes"], rows, empty="No note names one.")


@forward(
    "entity show",
    "Show what notes say of an entity, and when it held",
    argument("name", metavar="NAME", help="as `entity list` gives it, in upper or lower case"),
    ONLY_IN,
    integer("--limit", "how many notes (default: 20)"),
    where=True,
)
def entity_show(answer: Json) -> None:
    symbol = answer["symbol"]
    echo(styled(answer["name"], "bold"), styled(f"{symbol['path']}:{symbol['line']}" if symbol else "", "cyan"))
    rows = []
    for relation in answer["relations"]:
        since, until = relation["since"][:10], relation["until"]
        span = f"{since} to {until[:10]}" if until else f"since {since}"
        rows.append(["{subject} {predicate} {object}".format_map(relation), span, styled(relation["note"], "dim")])
    output.table([], rows, indent=2)
    echo()
    notes.print_table(answer["notes"])
    if answer["total"] > len(answer["notes"]):
        echo(styled(f"{answer['total']:,} notes name it. --limit shows more.", "dim"))


@forward(
    "ask",
    "Answer a question from notes and code, with citations",
    argument("query", metavar="QUESTION", help="in quotes"),
    argument("--namespace", metavar="N", help="only these notes, such as a,b or team/*"),
    where=True,
)
def ask(answer: Json) -> None:
    """Without a language model (see `provider add`), the evidence is printed in place of an answer."""
    if answer["status"] != "evidence":
        echo(answer["answer"] or "I do not know: nothing that was found answers this.")
    for warning in answer["warnings"]:
        echo(styled(warning, "yellow"))
    for evidence in answer["evidence"]:
        if evidence["cited"] or not answer["answer"]:
            number = styled(f"[{evidence['number']}]", "bold")
            echo(number, styled(evidence["source"], "cyan"), styled(evidence["about"], "dim"))
            print_text(evidence["text"])
    model = answer["model"] and f"By {answer['model']}, for ${answer['cost']:.4f}."
    if remark := f"{answer['detail']} {model}".strip():
        warn(styled(remark, "dim"))


@command(
    "provider add",
    "Let `ask` and `dream` use a language model",
    _NAME,
    argument("--api", choices=("ollama", "openai", "anthropic"), required=True, help="the API that it offers"),
    argument("--url", required=True, help="for openai, the part before /chat/completions"),
    argument("--model", required=True, help="as the provider names it"),
    argument("--key-file", metavar="FILE", help="a file with its key; - is standard input"),
    argument("--input-price", type=float, metavar="USD", help="for a million tokens read"),
    argument("--output-price", type=float, metavar="USD", help="for a million tokens written"),
)
def add_provider(run: CommandRun) -> None:
    """Providers are tried in the order in which they were added. Notes, code and transcripts are sent to them."""
    key = run.args.key_file and read_file(run, run.args.key_file)
    fields = run.fields("name", "api", "url", "model", "input_price", "output_price")
    run.show(run.call("provider_add", key=key, **fields), _print_providers)


@forward("provider list", "List the language models, and what each has cost")
def provider_list(answer: Json) -> None:
    _print_providers(answer)


@forward("provider remove", "Remove a language model and its key", _NAME)
def provider_remove(answer: Json) -> None:
    _print_providers(answer)


def _print_results(answer: Json) -> None:
    if not answer["answerable"]:
        output.warn(styled("No note answers this." + (" The nearest:" if answer["results"] else ""), "yellow"))
    for number, result in enumerate(answer["results"]):
        if number:
            echo()
        _print_result(result)
    print_paragraphs(answer)
    if answer["detail"]:
        output.warn(styled(answer["detail"], "dim"))


def _print_result(result: Json) -> None:
    about = f"{result['kind']} in {result['namespace']} by {result['author']}, {result['updated_at'][:10]}"
    marks = [result["weak"] and "weak", result["retired"] and "retired", result["superseded_at"] and "superseded"]
    marks += [result["expired"] and "expired", result["draft"] and "draft", result["task_state"]]
    marks += [result.get("dependency") and f"about the dependency {result['dependency']}"]
    marks += [f"conflicts with {conflict['id']}" for conflict in result["conflicts"]]
    echo(styled(result["id"], "bold"), styled(about, "dim"), *(styled(f"({mark})", "yellow") for mark in marks if mark))
    _print_turns(result, -1)
    print_text(f"… {result['excerpt']} …" if result["excerpt"] else result["text"])
    _print_turns(result, 1)
    for value in result["earlier"]:
        echo(" ", styled(f"until {value['until'][:10]}:", "yellow"), " ".join(value["text"].split()))
    for anchor in result["anchors"]:
        print_anchor(anchor)
    scores = result["scores"]
    parts = ", ".join(f"{name} {part:.2f}" for name, part in scores.items() if name != "total" and abs(part) >= 0.005)
    echo(" ", styled(f"score {scores['total']:.2f}" + (f": {parts}" if parts else ""), "dim"))


def _print_turns(result: Json, offset: int) -> None:
    """Print the turn just before a result (`offset` -1) or just after it (1)."""
    for turn in result["around"]:
        if turn["offset"] == offset:
            echo(" ", styled(" ".join(turn["text"].split()), "dim"))


def _print_providers(answer: Json) -> None:
    rows = []
    for provider in answer["providers"]:
        about = [styled(provider["name"], "cyan"), provider["api"], provider["url"], provider["model"]]
        tokens = provider["input_tokens"] + provider["output_tokens"]
        usage = [provider["calls"], provider["failures"], tokens, f"${provider['cost']:.4f}"]
        rows.append([*about, "set" if provider["has_key"] else "none", *usage])
    empty = "No language model is set up. `anchorline provider add` adds one."
    output.table(["provider", "api", "url", "model", "key", "calls", "failed", "tokens", "cost"], rows, empty=empty)
