"""How many stale lines of real documents `drift` finds, how many of its findings deserve an edit, and how fast.

python -m bench.drift truth FILE --clones 'DIR/{owner}/{name}'
python -m bench.drift find PROJECTS --clones 'DIR/{owner}/{name}' [--only anchorline] > FINDINGS
python -m bench.drift score FINDINGS LABELS
python -m bench.drift speed [REPO]

PROJECTS has an `owner/name commit` on each line. Without REPO, `speed` makes one of 3,000 commits and 200 documents.

The baseline reports a span in backticks that holds a word which was once in the code and is no longer there. The code
is the text of every file but the documents, and every path. It skips changelogs, and spans that hold a space.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from operator import itemgetter
from pathlib import Path
from typing import Any

import psutil

from .tools import MARK, Tool, print_table, tool_on

Row = dict[str, Any]

_DOCUMENT = re.compile(r"\.(?:md|mdx|mdc|rst)$", re.I)
_CHANGELOG = re.compile(r"change|history|news|release", re.I)
_SPAN = re.compile(r"`([^`\s()]+)(?:\([^`]*\))?`")
_WORD = re.compile(r"\w{3,}", re.A)
_LINE = itemgetter("repo", "commit", "path", "line")
_COMMITS, _DOCUMENTS, _MODULES, _FUNCTIONS = 3_000, 200, 600, 20


@contextmanager
def checked_out(clone: Path, commit: str) -> Iterator[Tool]:
    """Yield Anchorline with a fresh home, in a scratch checkout. Files that a partial clone lacks are left out."""
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Path(scratch, "project")
        subprocess.run(["git", "clone", "--quiet", "--shared", "--no-checkout", clone, checkout], check=True)
        with tool_on("anchorline", checkout, in_place=True) as tool:
            tool.git("reset", "--quiet", commit)
            subprocess.run(["git", "checkout-index", "--all", "--index"], cwd=checkout, capture_output=True)
            tool.git("update-index", "--skip-worktree", "--", *tool.git("ls-files", "-dz").split("\0")[:-1])
            yield tool


@contextmanager
def _project(clones: str, repo: str, commit: str) -> Iterator[Tool]:
    owner, name = repo.split("/")
    with checked_out(Path(clones.format(owner=owner, name=name)), commit) as tool:
        # Nothing is fetched. The address tells the project's own links and clones from those of others.
        tool.git("remote", "set-url", "origin", f"https://github.com/{repo}.git")
        yield tool


def product_findings(tool: Tool) -> list[Row]:
    """Return the findings that fail a run, which leaves out advice."""
    command = [tool.program, "drift", "--json"]
    done = subprocess.run(command, cwd=tool.checkout, env=tool.environment, capture_output=True, text=True)
    if done.returncode not in (0, 3):
        sys.exit(f"drift failed: {done.stdout[-1000:]}{done.stderr[-1000:]}")
    return [finding for finding in json.loads(done.stdout)["findings"] if finding["kind"] != "affected"]


def baseline_findings(tool: Tool) -> list[Row]:
    """Return the spans in backticks with a word that has left the code."""
    spans: list[Row] = []
    present: set[str] = set()
    for path in tool.git("ls-files", "-z").split("\0"):
        file = tool.checkout / path
        text = file.read_text(errors="replace") if file.is_file() and not file.is_symlink() else ""
        present.update(_WORD.findall(path if _DOCUMENT.search(path) else f"{path} {text}"))
        if _DOCUMENT.search(path) and not _CHANGELOG.search(path):
            for number, line in enumerate(text.split("\n"), 1):
                spans += [{"path": path, "line": number, "names": span} for span in dict.fromkeys(_SPAN.findall(line))]
    gone = _once_in_code(tool, {word for span in spans for word in _WORD.findall(span["names"])} - present)
    return [span | {"kind": "gone"} for span in spans if not gone.isdisjoint(_WORD.findall(span["names"]))]


def _once_in_code(tool: Tool, words: set[str]) -> set[str]:
    log = tool.git("log", "--first-parent", "--raw", "--no-renames", "--no-abbrev", "--format=").splitlines()
    versions = [(line.split()[2], line.partition("\t")[2]) for line in log if line]
    blobs = {blob for blob, path in versions if not _DOCUMENT.search(path)}
    with tempfile.NamedTemporaryFile("w") as patterns:
        print(*words, sep="\n", file=patterns, flush=True)
        search = f"git cat-file --batch | LC_ALL=C grep -aowFf {patterns.name} | awk '!seen[$0]++'"
        found = subprocess.check_output(search, shell=True, cwd=tool.checkout, input="\n".join(blobs), text=True)
    return {*found.split(), *(word for _, path in versions for word in _WORD.findall(path))} & words


FINDERS = {"anchorline": product_findings, "baseline": baseline_findings}


def truth(options: argparse.Namespace) -> None:
    rows = _read(options.file)
    for repo, commit in dict.fromkeys(map(itemgetter("repo", "commit"), rows)):
        with _project(options.clones, repo, commit) as tool:
            findings = {name: FINDERS[name](tool) for name in options.only or FINDERS}
        for row in (row for row in rows if (row["repo"], row["commit"]) == (repo, commit)):
            for name, found in findings.items():
                row[name] = any(_is_about(finding, row["doc"], row["line"], row["names"]) for finding in found)
            if row.get("anchorline", row["stale"]) != row["stale"]:
                print("Missed" if row["stale"] else "Wrong", repo, f"{row['doc']}:{row['line']}", row["names"])
    parts = [[row for row in rows if row["stale"] is is_stale] for is_stale in (True, False)]
    shares = ((name, *(_share(row[name] for row in part) for part in parts)) for name in options.only or FINDERS)
    print_table(("", "Stale lines found", "Sound lines reported"), shares)


def find(options: argparse.Namespace) -> None:
    for repo, commit in map(str.split, options.projects.read_text().splitlines()):
        with _project(options.clones, repo, commit) as tool:
            for name in options.only or FINDERS:
                for finding in FINDERS[name](tool):
                    origin = {"by": name, "repo": repo, "commit": commit, "cause": finding.get("commit")}
                    print(json.dumps(finding | origin), flush=True)


def score(options: argparse.Namespace) -> None:
    """Print how many findings deserve an edit. The labels cover all of a finder's findings, or a random sample."""
    findings, labels = _read(options.findings), _read(options.labels)
    deserves = {(*_LINE(label), label["names"]): label["label"] == "stale" for label in labels}
    stale_lines = {key[:-1] for key, is_stale in deserves.items() if is_stale}
    rows = []
    for name in FINDERS:
        own = [finding for finding in findings if finding["by"] == name]
        keys = [(*_LINE(finding), finding["names"]) for finding in sample(own, options.sample)]
        lines = set(map(_LINE, own))
        right = _share(deserves[key] for key in keys if key in deserves)
        unlabelled = sum(key not in deserves for key in keys)
        rows.append((name, len(own), right, unlabelled, _share(line in lines for line in stale_lines)))
    print_table(("", "Findings", "Deserve an edit", "Lack a label", "Finds, of the lines labelled stale"), rows)


def sample(findings: list[Row], size: int) -> list[Row]:
    """Draw at random, such that a few more or fewer findings leave the rest of the sample as it is."""
    return sorted(findings, key=lambda row: random.Random(repr((_LINE(row), row["names"]))).random())[:size]


def speed(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if not options.repository:
            subprocess.run(["git", "init", "--quiet", "--initial-branch=main", scratch], check=True)
            _import(Path(scratch), "refs/heads/main", _made_up_history())
        steps = list(_timed_steps(options.repository or Path(scratch)))
    _, index_wall, index_cpu = steps[0]
    rows = (
        (step, *(f"{figure:.2f}" for figure in (wall, wall / index_wall, cpu, cpu / index_cpu)))
        for step, wall, cpu in steps
    )
    print_table(("", "Seconds", "To the cold index", "CPU seconds", "To the cold index"), rows)


def _timed_steps(repository: Path) -> Iterator[tuple[str, float, float]]:
    with checked_out(repository, "HEAD") as tool:
        # The first index also checks the documents, which is what it is to be compared with.
        _commit(tool, ".anchorline.toml", 'ignore_documents = ["*"]\n')
        yield _timed("Cold `index --no-precise`, without documents", tool, "index", ".", "--no-precise")
    with checked_out(repository, "HEAD") as tool:
        yield _timed("First `drift`", tool)
        yield _timed("Second `drift`", tool)
        source = max(tool.git("log", "-50", "--format=", "--name-only", "--diff-filter=M").split("\n"), key=_is_code)
        _commit(tool, source, "\n")
        yield _timed("After a one-file commit", tool)
    with checked_out(repository, "HEAD") as tool:
        branch = tool.git("symbolic-ref", "HEAD").strip()
        idle = ({f"unmentioned/idle_{number % 50}.py": f"IDLE = {number}\n"} for number in range(_COMMITS))
        _import(tool.checkout, branch, idle, parent=tool.git("rev-parse", "HEAD").strip())
        tool.git("checkout", "HEAD", "--", "unmentioned")
        yield _timed(f"First `drift`, after {_COMMITS:,} more commits that touch nothing mentioned", tool)


def _is_code(path: str) -> bool:
    return path.endswith((".py", ".ts", ".js", ".go", ".rs", ".java", ".c", ".cc", ".cpp"))


def _commit(tool: Tool, path: str, addition: str) -> None:
    with (tool.checkout / path).open("a") as file:
        file.write(addition)
    tool.git("add", "--force", path)
    tool.git("commit", "--message=Edit")


def _timed(step: str, tool: Tool, *arguments: str) -> tuple[str, float, float]:
    """Time a command, by default `drift`."""
    # Until git has looked at them again in a later second, it must read every new file for `status`.
    time.sleep(1)
    tool.git("status")
    spent, started = _processor_seconds(tool), time.perf_counter()
    _ = tool.run(*arguments) if arguments else product_findings(tool)
    return step, time.perf_counter() - started, _processor_seconds(tool) - spent


def _processor_seconds(tool: Tool) -> float:
    """Sum the CPU time of the commands that have ended, and of the tool's server with its children."""
    total = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4]) if process.environ().get(MARK) == tool.environment[MARK] else 0
    return total


def _made_up_history() -> Iterator[dict[str, str]]:
    """Yield the files that each commit writes. Documents are written all along, and a few of their names are lost."""
    chance = random.Random(0)
    modules = [{f"charge_{module}_{number}": 1 for number in range(_FUNCTIONS)} for module in range(_MODULES)]

    def path(module: int) -> str:
        return f"shop/part_{module % 20}/till_{module}.py"

    def source(module: int) -> str:
        body = "def {0}(rows):\n    kept = [row for row in rows if row.is_{0}]\n    return sum(kept) * {1}\n\n\n"
        return "".join(body.format(*function) for function in modules[module].items())

    def paragraph(module: int) -> str:
        return f"Call `{chance.choice(list(modules[module]))}` in `{path(module)}` to add up the rows.\n\n"

    yield {path(module): source(module) for module in range(_MODULES)}
    documents = [f"# Topic {number}\n\n" for number in range(_DOCUMENTS)]
    for number in range(1, _COMMITS):
        module = chance.randrange(_MODULES)
        name = chance.choice(list(modules[module]))
        modules[module][name] = number
        if number % 20 == 0:
            del modules[module][name]
            modules[module] |= {f"{name}_again": number} if number % 40 else {}
        files = {path(module): source(module)}
        if number % 3 == 0:
            topic = number // 3 % _DOCUMENTS
            documents[topic] += "".join(map(paragraph, chance.sample(range(_MODULES), 4)))
            files[f"docs/topic_{topic}.md"] = documents[topic]
        yield files


def _import(repository: Path, branch: str, commits: Iterable[dict[str, str]], parent: str = "") -> None:
    stream = []
    for number, files in enumerate(commits):
        when = int(time.time()) if parent else 1_600_000_000 + 1_000 * number
        stream.append(f"commit {branch}\ncommitter Bench <bench@example.invalid> {when} +0000\ndata 4\nEdit\n")
        stream += [f"from {parent}\n"] if parent and not number else []
        stream += [f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()]
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repository, input="".join(stream), text=True, check=True)


def _is_about(finding: Row, path: str, line: int, names: str) -> bool:
    return (finding["path"], finding["line"]) == (path, line) and names in finding["names"]


def _share(outcomes: Iterable[bool]) -> str:
    counted = list(outcomes)
    return f"{sum(counted)} of {len(counted)} ({sum(counted) / max(len(counted), 1):.0%})"


def _read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    subparsers = parser.add_subparsers(required=True)
    modes = {mode: subparsers.add_parser(mode.__name__) for mode in (truth, find, score, speed)}
    for mode, subparser in modes.items():
        subparser.set_defaults(run=mode)
    modes[truth].add_argument("file", type=Path, help="lines of documents, each marked as stale or not")
    modes[find].add_argument("projects", type=Path)
    for mode in truth, find:
        modes[mode].add_argument("--clones", required=True, help="where a project's clone is, with {owner} and {name}")
        modes[mode].add_argument("--only", choices=FINDERS, action="append")
    modes[score].add_argument("findings", type=Path, help="what `find` printed")
    modes[score].add_argument("labels", type=Path, help="findings, each with the label `stale` or `sound`")
    modes[score].add_argument("--sample", type=int, default=200, help="how many findings of each finder count")
    modes[speed].add_argument("repository", type=Path, nargs="?")
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
