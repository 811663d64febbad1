"""Finds in a user's prompt the sentences that correct an agent and could hold next time too. English only."""

from __future__ import annotations

import re

from ...client.prompts import typed_part

_LONGEST_SENTENCE = 300
_FEWEST_WORDS = 3
_MOST_SENTENCES = 3
# A long prompt is a task, or something pasted, and its commands are about that task.
_LONGEST_PROMPT = 1_000

_PASTED = re.compile(r"```.*?(?:```|\Z)|^\s*>[^\n]*", re.DOTALL | re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_OBJECTION = re.compile(
    r"(?:(?:no+|nope|wrong|stop|again|ugh|(?:that's|that is|this is) (?:wrong|not right|incorrect)"
    r"|i (?:already )?(?:told you|said)(?: before| already)?)\s*(?:[,.:;!—–-]+\s*|$)"
    r"|i (?:already )?told you (?:to )?)+",
    re.IGNORECASE,
)
_STANDING = re.compile(
    r"(?:(?:and|but|also|please|you should|you must|we|remember:?),? )*"
    r"(?:always|never(?! mind)|(?:don't|do not) ever) \w"
    r"|.*\b(?:from now on|going forward|in (?:the )?future|next time)\b"
    r"|(?:please )?stop \w+ing\b|we (?:don't|do not) (?:use|do|allow)\b",
    re.IGNORECASE,
)
_DIRECTIVE = re.compile(
    r"(?:please |you should |you must |we )?"
    r"(?:(?:don't|do not|not to)(?! worry| bother| know| mind)|avoid|use|prefer)\b"
    r"|.*\b(?:instead of|rather than|must)\b",
    re.IGNORECASE,
)
_PASSING = re.compile(r"\b(?:for now|this time|yet|just now|right now)\b|\?$", re.IGNORECASE)


def correction_in(prompt: str) -> str:
    """Empty if it holds none. "No, use tabs" is one, and so is "Never push to main"; "Use tabs" alone is a task."""
    typed = _PASTED.sub("", typed_part(prompt)).replace("’", "'").strip()
    if len(typed) > _LONGEST_PROMPT:
        return ""
    found, objected = [], False
    for sentence in _SENTENCE_END.split(typed):
        if objection := _OBJECTION.match(sentence):
            sentence, objected = sentence[objection.end() :].strip(), True
        if len(sentence.split()) < _FEWEST_WORDS or len(sentence) > _LONGEST_SENTENCE or _PASSING.search(sentence):
            continue
        if _STANDING.match(sentence) or (objected and _DIRECTIVE.match(sentence)):
            sentence = re.sub("^not to", "do not", sentence)
            found.append(sentence[0].upper() + sentence[1:])
    return " ".join(found[:_MOST_SENTENCES])
