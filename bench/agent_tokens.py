"""What "who calls" and "what breaks" cost an agent in tokens, beside grep and reading, and what each finds.

python -m bench.agent_tokens --corpus DIR TRUTH.json... [--tokenizer NAME]

Ten questions of each kind are drawn, with a fixed seed, from the functions that have at least two true callers. "What
breaks" means the callers and their callers. Anchorline's cost is that of every page of its answer. Grep's is that of
`git grep -nw NAME` over files of the same suffix, and of each matching function once. Its reader never errs: it goes
on only from true callers, and a match in a file that the truth leaves out, such as a test, costs only its line.
"""

from __future__ import annotations

import argparse
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from .calls import Truth
from .mcp_client import mcp_server
from .tools import Tool, print_table, tool_on

_QUESTIONS = 10
_KINDS = {"Who calls": ("callers", 1), "What breaks": ("impact", 2)}


def true_callers(truth: Truth) -> dict[int, set[int]]:
    callers: dict[int, set[int]] = defaultdict(set)
    for (caller, _), targets in truth.targets.items():
        for target in targets - {caller}:
            callers[target].add(caller)
    return callers


def ask_anchorline(call: Callable[..., str], truth: Truth, function: int, kind: str) -> tuple[str, set[int]]:
    """The functions that it found are read from the text, as an agent would."""
    asked, (tool, depth), pages = truth.functions[function], _KINDS[kind], []
    symbol, offset = f"{asked['path']}:{asked['end']}", 0
    while offset is not None:
        pages.append(call(tool, symbol=symbol, depth=depth, offset=offset))
        offset = int(more[1]) if (more := re.search(r"^More: offset=(\d+)", pages[-1], re.MULTILINE)) else None
    text = "\n".join(pages)
    files = (line.partition(": ") for line in text.splitlines())
    sites = (
        (path, at) for path, _, users in files for lines in re.findall(r":([\d,]+)", users) for at in lines.split(",")
    )
    return text, {truth.function_at(path, int(line)) for path, line in sites if line}


def ask_grep(tool: Tool, truth: Truth, functions: set[int], suffixes: set[str]) -> tuple[str, str, set[int]]:
    """Its output, the source of the matching functions, and which they are."""
    names = {truth.functions[number]["name"] for number in functions}
    patterns = [word for name in sorted(names) for word in ("-e", name)]
    output = tool.git("grep", "-nwIF", *patterns, "--", *(f"*{suffix}" for suffix in suffixes))
    found = {truth.function_at(path, int(line)) for path, line in re.findall(r"^([^:]+):(\d+):", output, re.MULTILINE)}
    lines: dict[str, set[int]] = defaultdict(set)
    for function in (truth.functions[number] for number in found - {-1}):
        lines[function["path"]].update(range(function["start"] - 1, function["end"]))
    read = (
        line
        for path, wanted in lines.items()
        for number, line in enumerate((tool.checkout / path).read_text("utf-8", "replace").splitlines(keepends=True))
        if number in wanted
    )
    return output, "".join(read), found


def measure(repository: Path, truth: Truth, count: Callable[[str], int]) -> Iterator[list[object]]:
    callers, suffixes = true_callers(truth), {Path(one["path"]).suffix for one in truth.functions}
    named = {n for n, one in enumerate(truth.functions) if re.fullmatch(r"(?!__)\w+", one["name"])}
    eligible = sorted(number for number in named if len(callers[number]) >= 2)
    drawn = iter(random.Random(1).sample(eligible, _QUESTIONS * len(_KINDS)))
    with tool_on("anchorline", repository, in_place=True) as tool:
        tool.run("index", ".", "--no-precise")
        with mcp_server(tool, "mcp") as call:
            for kind, (_, depth) in _KINDS.items():
                rows = []
                for function in (next(drawn) for _ in range(_QUESTIONS)):
                    searched = {function, *(callers[function] if depth > 1 else ())}
                    wanted = {caller for one in searched for caller in callers[one]} - {function}
                    answer, ours = ask_anchorline(call, truth, function, kind)
                    output, source, theirs = ask_grep(tool, truth, searched, suffixes)
                    found = (len(wanted), len(ours & wanted), len(theirs & wanted))
                    rows.append((count(answer), count(output), count(output + source), *found))
                yield [repository.name, kind, *(f"{sum(column):,}" for column in zip(*rows, strict=True))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("truths", nargs="+", type=Path, metavar="TRUTH.json")
    parser.add_argument("--corpus", type=Path, required=True, metavar="DIR", help="holds a repository for each truth")
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a model on the hub")
    args = parser.parse_args()
    tokenizer = Tokenizer.from_file(hf_hub_download(args.tokenizer, "tokenizer.json")).compile()

    def count(text: str) -> int:
        return len(tokenizer.encode_batch([text], add_special_tokens=False)[0].ids)

    projects = ((args.corpus / re.sub(r"-[\d.]+$", "", path.stem), Truth(path)) for path in args.truths)
    tokens = ["Tokens: Anchorline", "grep", "grep and reading"]
    header = ["Project", "Ten of", *tokens, "True callers", "Found: Anchorline", "grep"]
    print_table(header, (row for repository, truth in projects for row in measure(repository, truth, count)))


if __name__ == "__main__":
    main()
