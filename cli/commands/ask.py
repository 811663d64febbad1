"""`ask`, and `provider add`, `list` and `remove`."""

from __future__ import annotations

from .. import output
from ..command import Run, argument, command
from ..note_input import given, read_text
from ..note_output import say_text
from ..output import say, styled, warn

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from ..code_output import Data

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


def _say_answer(answer: Data) -> None:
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


def _say_providers(answer: Data) -> None:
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
