"""How often `recall` finds the evidence in LoCoMo, and how often it rightly abstains. See docs/benchmarks.md."""

from __future__ import annotations

import argparse
import json
import math
import re
import statistics
import tempfile
import time
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from anchorline.client import Client

from .tools import Tool, client_of, print_table, tool_on

_QUESTIONS = Path(__file__).with_name("data") / "recall_questions.toml"
_TUNED_ON = 3
_SHOWN = 5
_SMALL_STORE = 5
_CHANNELS = ("words", "meaning", "turns", "author", "time", "entities", "chunks")


class Question(NamedTuple):
    namespace: str
    text: str
    evidence: frozenset[str] = frozenset()
    category: int = 0


class Answer(NamedTuple):
    found: bool
    answerable: bool
    seconds: float


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path, help="data/locomo10.json of snap-research/LoCoMo")
    parser.add_argument("--tuning", action="store_true", help="score the part that was tuned on, not the rest")
    parser.add_argument("--brief", action="store_true", help="leave out what each channel adds")
    options = parser.parse_args()
    conversations = json.loads(options.locomo.read_text("utf-8"))
    conversations = conversations[:_TUNED_ON] if options.tuning else conversations[_TUNED_ON:]
    own = {
        name: rows[: len(rows) // 2] if options.tuning else rows[len(rows) // 2 :]
        for name, rows in tomllib.loads(_QUESTIONS.read_text("utf-8")).items()
    }
    stores = {one["sample_id"]: list(_turns(one["conversation"])) for one in conversations}
    questions = [question for one in conversations for question in _questions(one)]
    with tempfile.TemporaryDirectory() as folder, tool_on("anchorline", Path(folder), in_place=True) as tool:
        for namespace, rows in stores.items():
            _import(tool, namespace, rows)
        client = client_of(tool)
        answers = _ask(client, questions)
        print(f"{len(conversations)} conversations, {len(questions):,} questions.\n")
        print_table(["Method", "recall@5", "Median"], _methods(client, stores, questions, answers, options.brief))
        print()
        by_category = {
            n: [a.found for a, q in zip(answers, questions, strict=True) if q.category == n] for n in range(1, 5)
        }
        print_table(["Category", "Questions", "recall@5"], ([n, len(f), _share(f)] for n, f in by_category.items()))
        print()
        print_table(["Store", "Questions", "Count", "Answerable"], _abstention(tool, questions, answers, **own))


def _methods(
    client: Client, stores: dict[str, list[Any]], questions: Sequence[Question], answers: Sequence[Answer], brief: bool
) -> Iterator[list[str]]:
    def row(name: str, given: Sequence[Answer]) -> list[str]:
        median = statistics.median(answer.seconds for answer in given)
        return [name, _share([answer.found for answer in given]), f"{median * 1000:.0f} ms"]

    yield row("Default settings", answers)
    if not brief:
        for channel in _CHANNELS:
            yield row(f"Without {channel}", _ask(client, questions, without=[channel]))
        for channel in _CHANNELS[:2]:
            yield row(f"Only {channel}", _ask(client, questions, without=[one for one in _CHANNELS if one != channel]))
    found = [
        hit for name, rows in stores.items() for hit in _plain_bm25(rows, [q for q in questions if q.namespace == name])
    ]
    yield ["Plain BM25", _share(found), ""]


def _abstention(
    tool: Tool, questions: Sequence[Question], answers: Sequence[Answer], pairs: list[list[str]], unrelated: list[str]
) -> Iterator[list[object]]:
    client, names = client_of(tool), list(dict.fromkeys(question.namespace for question in questions))

    def row(store: str, kind: str, given: Sequence[Answer]) -> list[object]:
        return [store, kind, len(given), _share([answer.answerable for answer in given])]

    yield row("LoCoMo", "evidence found", [answer for answer in answers if answer.found])
    outside = [*unrelated, *(question for _, question in pairs)]
    yield row("LoCoMo", "unrelated", _ask(client, [Question(name, text) for name in names for text in outside]))
    swapped = [Question(names[names.index(one.namespace) - 1], one.text) for one in questions[::3]]
    yield row("LoCoMo", "of another conversation", _ask(client, swapped))
    for size in (len(pairs), _SMALL_STORE):
        stores = {f"notes-{size}-{start}": pairs[start : start + size] for start in range(0, len(pairs), size)}
        for name, own in stores.items():
            _import(tool, name, [{"text": text, "key": str(n), "kind": "episode"} for n, (text, _) in enumerate(own)])
        asked = [
            Question(name, pair[1], frozenset([str(n)])) for name, own in stores.items() for n, pair in enumerate(own)
        ]
        yield row(f"{size} notes", "evidence found", [answer for answer in _ask(client, asked) if answer.found])
        yield row(f"{size} notes", "unrelated", _ask(client, [Question(n, text) for n in stores for text in unrelated]))
        if near := [Question(name, pair[1]) for name, own in stores.items() for pair in pairs if pair not in own]:
            yield row(f"{size} notes", "same field, no answer", _ask(client, near))


def _turns(conversation: dict[str, Any]) -> Iterator[dict[str, str]]:
    for session, turns in conversation.items():
        if isinstance(turns, list):
            date = conversation[f"{session}_date_time"]
            at = datetime.strptime(date, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC).isoformat()
            for turn in turns:
                text = f"[{date}] {turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}".strip()
                about = {"session": session, "author": turn["speaker"], "at": at, "key": turn["dia_id"]}
                yield {"text": text, "kind": "episode", **about}


def _questions(sample: dict[str, Any]) -> Iterator[Question]:
    for one in sample["qa"]:
        if one["category"] <= 4 and one.get("evidence"):
            yield Question(sample["sample_id"], one["question"], frozenset(one["evidence"]), one["category"])


def _import(tool: Tool, namespace: str, rows: Sequence[dict[str, str]]) -> None:
    path = tool.checkout / "rows.jsonl"
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), "utf-8")
    tool.run("import", path, "--namespace", namespace)


def _ask(client: Client, questions: Sequence[Question], without: Sequence[str] = ()) -> list[Answer]:
    answers = []
    for one in questions:
        started = time.perf_counter()
        said = client.call(
            "recall", query=one.text, namespace=one.namespace, kind="episode", limit=_SHOWN, without=without
        )
        found = any(result["key"] in one.evidence for result in said["results"])
        answers.append(Answer(found, said["answerable"], time.perf_counter() - started))
    return answers


def _plain_bm25(rows: Sequence[dict[str, str]], questions: Sequence[Question]) -> Iterator[bool]:
    """Words in small letters, with no stemming and no stop words; k1 is 1.5 and b is 0.75."""
    texts = [Counter(re.findall(r"\w+", row["text"].lower())) for row in rows]
    usual = statistics.mean(text.total() for text in texts)
    holding = Counter(word for text in texts for word in text)
    weights: dict[str, dict[str, float]] = {word: {} for word in holding}
    for row, text in zip(rows, texts, strict=True):
        for word, count in text.items():
            rarity = math.log(1 + (len(rows) - holding[word] + 0.5) / (holding[word] + 0.5))
            weights[word][row["key"]] = rarity * count * 2.5 / (count + 1.5 * (0.25 + 0.75 * text.total() / usual))
    for question in questions:
        scores: Counter[str] = Counter()
        for word in re.findall(r"\w+", question.text.lower()):
            scores.update(weights.get(word, {}))
        yield any(key in question.evidence for key, _ in scores.most_common(_SHOWN))


def _share(outcomes: Sequence[bool]) -> str:
    return f"{statistics.mean(outcomes):.3f}"


if __name__ == "__main__":
    main()
