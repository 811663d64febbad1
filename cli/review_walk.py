"""`note review`: going through the stale notes in a terminal, with one key for each decision."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import tempfile
import termios
import tty
from pathlib import Path

from ..core.errors import AnchorlineError, Conflict, InvalidInput
from .command import CommandRun
from .output import Json, count, echo, notes, styled

_STALE = ("changed", "gone", "unsure")
_END_OF_INPUT = ("", "\x04")


def walk(run: CommandRun) -> Json | None:
    """Take the user through the queue. Return the answer of confirming the unrelated notes, if they chose to."""
    if run.json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        hint = "In a script, use `anchorline note list --stale`, then `note confirm`, `edit`, `move` or `retire`."
        raise InvalidInput("`note review` reads single keys, so it needs a terminal, and prints no JSON.", hint)
    if queue := run.query("note_list", stale=True, limit=0)["notes"]:
        return _Walk(run, queue).finish()
    echo("No note needs review.")
    return None


class _Walk:
    """The user's place in the queue, and the decisions that they can take back."""

    def __init__(self, run: CommandRun, queue: list[Json]) -> None:
        self._run = run
        self._singly = [note["id"] for note in queue if note["concern"] != "unrelated"]
        self._position = 0
        # Each decision's position, with the operation and the fields that take it back. A skip needs no operation.
        self._undos: list[tuple[int, str]] = []
        # Edited texts that were refused, from which the next edit of that note starts.
        self._drafts: dict[str, str] = {}

    def finish(self) -> Json | None:
        """Ask for decisions until the user quits, or confirms the unrelated notes."""
        while True:
            note = self._current()
            unrelated = [] if note else self._unrelated()
            ids = [shown["id"] for shown in unrelated]
            key = self._ask_about(note) if note else self._ask_at_end(unrelated)
            try:
                if key == "q":
                    return None
                if key == "u":
                    self._undo()
                elif note:
                    self._decide(note, key)
                elif key == "c":
                    return self._send("note_confirm", ids=ids, concern="unrelated", seen=notes.as_seen(unrelated))
                else:
                    self._singly += ids
            except AnchorlineError as error:
                # A conflict's hint is about commands and pages, and the keys follow anyway.
                hint = "" if isinstance(error, Conflict) else error.hint
                more = f"It could be: {', '.join(error.candidates)}." if error.candidates else hint
                echo(styled(f"{error.message} {more}".strip(), "red"))

    def _current(self) -> Json | None:
        """Return the next note that still needs review, as it is now, or None at the end."""
        while self._position < len(self._singly):
            note = self._run.query("note_show", id=self._singly[self._position])
            if _stale_anchors(note) and not (note["retired"] or note["superseded_at"]):
                return note
            self._position += 1
        return None

    def _unrelated(self) -> list[Json]:
        """Return the notes that now have only unrelated changes, other than those that were shown singly."""
        found, shown = self._run.query("note_list", stale=True, concern="unrelated", limit=0), set(self._singly)
        return [note for note in found["notes"] if note["id"] not in shown]

    def _ask_about(self, note: Json) -> str:
        echo(styled(f"\nNote {self._position + 1:,} of {len(self._singly):,}", "bold"))
        notes.print_note(note)
        keys = {"e": "edit", "m": "move", "r": "retire", "d": "whole diff", "s": "skip"}
        if all(anchor["state"] == "changed" for anchor in _stale_anchors(note).values()):
            keys = ({"o": "override: it is true"} if note["concern"] == "contradicted" else {"c": "confirm"}) | keys
        while (key := self._read_key(keys)) == "d":
            for anchor in _stale_anchors(note).values():
                notes.print_anchor(anchor | {"excerpt": ""}, in_full=True)
        return key

    def _ask_at_end(self, unrelated: list[Json]) -> str:
        if not unrelated:
            echo(styled("\nThat was the last note.", "bold"))
            return self._read_key({}) if self._undos else "q"
        echo(styled(f"\nOnly unrelated changes: {count(len(unrelated), 'note')}", "bold"))
        notes.print_table(unrelated)
        return self._read_key({"c": "confirm all", "w": "walk through them"})

    def _decide(self, note: Json, key: str) -> None:
        """Carry out a decision. The walk moves on only once the note is settled or skipped."""
        name, seen = note["id"], notes.as_seen([note]) | {"anchors": [anchor["on"] for anchor in note["anchors"]]}
        done = ""
        if key in ("c", "o"):
            self._send("note_confirm", ids=[name], override=key == "o", seen=seen)
            done = "Confirmed."
        elif key == "r":
            self._send("note_retire", ids=[name], seen=seen)
            done = "Retired."
        elif key == "e" and (text := _edited(self._drafts.get(name) or note["text"])) not in ("", note["text"]):
            self._drafts[name] = text
            self._send("note_edit", id=name, text=text, seen=seen)
            del self._drafts[name]
            done = "Saved."
        elif key == "m" and (target := _read_line("Move to (a symbol, a file or path:10-20): ")):
            self._send("note_move", id=name, to=target, anchor=_anchor_to_move(note), seen=seen)
            done = "Moved."
        elif key == "s":
            done = "Skipped."
        if done:
            self._undos.append((self._position, "" if key == "s" else name))
        self._position += key == "s"
        echo(styled(done or "Nothing was changed.", "green" if done else "dim"))

    def _undo(self) -> None:
        position, decided = self._undos.pop()
        if decided:
            self._send("note_undo", id=decided)
        self._position = position
        echo(styled("Undone.", "green"))

    def _send(self, operation: str, **fields: object) -> Json:
        return self._run.query(operation, author=self._run.args.author, **fields)

    def _read_key(self, offered: dict[str, str]) -> str:
        """Print the keys, with those for undo and quit, and wait for one of them."""
        keys = offered | ({"u": "undo"} if self._undos else {}) | {"q": "quit"}
        terminal = sys.stdin.fileno()
        settings = termios.tcgetattr(terminal)
        try:
            tty.setcbreak(terminal, termios.TCSANOW)
            echo(*(styled(f"[{key}] {label}", "cyan") for key, label in keys.items()), separator="  ")
            sys.stdout.flush()
            while (key := os.read(terminal, 1).decode("latin-1")) not in (*keys, *_END_OF_INPUT):
                pass
        finally:
            termios.tcsetattr(terminal, termios.TCSANOW, settings)
        return "q" if key in _END_OF_INPUT else key


def _stale_anchors(note: Json) -> dict[int, Json]:
    """Return the note's stale anchors by their numbers."""
    return {number: anchor for number, anchor in enumerate(note["anchors"], 1) if anchor["state"] in _STALE}


def _anchor_to_move(note: Json) -> str:
    """Return the number of the note's stale anchor, asking if there are several."""
    stale = _stale_anchors(note)
    if len(stale) == 1:
        return str(*stale)
    for number, anchor in stale.items():
        echo(f"  {number}", styled(anchor["on"], "cyan"))
    return _read_line("In place of which? ")


def _read_line(prompt: str) -> str:
    print(prompt, end="", flush=True)
    # Unbuffered, so that it takes none of the keys that follow.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as terminal:
        return terminal.readline().decode(errors="replace").strip()


def _edited(text: str) -> str:
    """Return the text as the user's editor leaves it."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "note.md")
        path.write_text(f"{text}\n", "utf-8")
        # As for git, the variable holds a shell command, which may have arguments.
        if status := subprocess.call(f"{editor} {shlex.quote(str(path))}", shell=True):
            raise InvalidInput(f"The editor `{editor}` exited with status {status}, so nothing was saved.")
        return path.read_text("utf-8", "replace").strip()
