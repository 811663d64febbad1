"""Printing symbols, call sites and the end of an answer about code."""

from __future__ import annotations

from .. import output
from . import Json, echo, styled

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Callable


_GUESSES_SHOWN = 10
_PINS_SHOWN = 5
_SHORT_COMMIT = 10
_HEADINGS = {
    "base": "Possible, through a base class, interface or function pointer",
    "tie": "Guesses",
    "name": "Guesses",
}
_PARAGRAPH_STYLES = {"fresh": "green", "affected": "yellow", "contradicted": "red", "renamed": "red", "gone": "red"}
_WAYS = {
    "declaration": "through its declaration",
    "tie": "several definitions fit",
    "name": "same name, unknown receiver",
}


def location(row: Json) -> str:
    return styled(f"{row['path']}:{row['line']}", "cyan")


def print_elsewhere(answer: Json, cells: Callable[[Json], list[object]], *, all_guesses: bool = True) -> None:
    """Print the results in other repositories under a heading for each, and the other versions that are pinned."""
    groups: dict[str, list[Json]] = {}
    for site in answer.get("elsewhere", ()):
        groups.setdefault(site["repo"], []).append(site)
    others = {other["repo"]: other for other in answer.get("repositories", ())}
    for repo, sites in groups.items():
        other = others[repo]
        state = f"{other['branch']} {other['commit'][:_SHORT_COMMIT]}{', with edits' if other['edited'] else ''}"
        echo()
        echo(styled(f"In {repo}", "bold"), styled(state.strip(), "dim"), separator="  ")
        if other["mismatch"]:
            echo(" ", styled(other["mismatch"], "yellow"))
        guesses = [site for site in sites if site["via"] == "name"]
        hidden = 0 if all_guesses else max(len(guesses) - _GUESSES_SHOWN, 0)
        shown = [site for site in sites if site["via"] != "name"] + guesses[: len(guesses) - hidden]
        output.table((), [cells(site) for site in shown], indent=2)
        if hidden:
            echo(styled(f"  and {hidden:,} more guesses; --limit 0 lists them", "dim"))
    said = {"", *(others[repo]["mismatch"] for repo in groups)}
    if pins := list(dict.fromkeys(other["mismatch"] for other in others.values() if other["mismatch"] not in said)):
        echo()
        for pin in pins[:_PINS_SHOWN]:
            echo(styled(pin, "yellow"))
        if len(pins) > _PINS_SHOWN:
            echo(styled(f"and {len(pins) - _PINS_SHOWN:,} more; --json lists them", "dim"))


def print_symbol(symbol: Json) -> None:
    kind = styled(symbol["kind"].replace("_", " "), "dim")
    echo(styled(symbol["qualified"], "bold"), kind, location(symbol), separator="  ")


def print_sites(sites: list[Json], cells: Callable[[Json], list[object]], *, all_guesses: bool) -> None:
    """Print the certain sites, then each kind of doubtful ones under a heading. `cells` makes a site's row."""
    groups: dict[str, list[Json]] = {}
    for site in sites:
        groups.setdefault(_HEADINGS.get(site["via"], ""), []).append(site)
    for heading, group in groups.items():
        is_cut = heading == _HEADINGS["name"] and not all_guesses
        shown = group[:_GUESSES_SHOWN] if is_cut else group
        echo()
        if heading:
            echo(styled(heading, "yellow"))
        output.table((), [cells(site) for site in shown], indent=2)
        if len(shown) < len(group):
            echo(styled(f"  and {len(group) - len(shown):,} more; --limit 0 lists them", "dim"))


def site_remark(site: Json, step: str = "") -> str:
    """Return `step`, and how the site reaches its target if that is not directly."""
    through = f"through {site['through']}" if site["through"] else "through a base class on the way"
    way = _WAYS.get(site["via"], "")
    return styled(", ".join(filter(None, (step, through if site["via"] == "base" else way))), "dim")


def print_footer(answer: Json, summary: str) -> None:
    """Print the summary, how far it can be trusted, how to get the next page, and the notes."""
    echo()
    if "exact" not in answer:
        echo(summary)
    elif answer["exact"]:
        echo(summary, styled("Exact.", "green"))
    else:
        echo(summary, styled("A lower bound:", "yellow"))
        for caveat in answer["caveats"]:
            echo(" ", caveat)
        print_unexplained(answer)
    print_next_page(answer)
    print_notes(answer["notes"])


def print_unexplained(answer: Json) -> None:
    """Print the places that may hide a result. An older server sends none."""
    if places := answer.get("unexplained"):
        echo()
        echo(styled("Unexplained", "yellow"))
        rows = [[_located(place), styled(place["reason"].replace("_", " "), "dim"), place["text"]] for place in places]
        output.table((), rows, indent=2)
    if more := answer.get("more_unexplained"):
        echo(styled(f"  and at least {more:,} more; --limit 0 lists them", "dim"))


def _located(place: Json) -> str:
    return f"{place['repo']}//{location(place)}" if place.get("repo") else location(place)


def print_next_page(answer: Json) -> None:
    if answer["next_offset"]:
        output.warn(styled(f"There is more: add --offset {answer['next_offset']}.", "dim"))


def print_notes(notes: list[Json]) -> None:
    if not notes:
        return
    from .notes import print_briefs

    by_symbol: dict[tuple[str, str], list[Json]] = {}
    for placed in notes:
        named = placed["on"]["qualified"] + (f" in {placed['repo']}" if placed.get("repo") else "")
        by_symbol.setdefault((named, placed["on"]["path"]), []).append(placed["note"])
    for (qualified, _), briefs in by_symbol.items():
        echo()
        echo(styled(f"Notes on {qualified}", "bold"))
        print_briefs(briefs, indent=2)


def print_paragraphs(answer: Json) -> None:
    """Print the paragraphs of documents in an answer, each with its state and what is wrong with it."""
    if paragraphs := answer.get("documents"):
        echo()
        echo(styled("Documents", "bold"))
    for paragraph in paragraphs or ():
        state, is_long = paragraph["state"], paragraph["end_line"] > paragraph["line"]
        place = f"{paragraph['path']}:{paragraph['line']}" + (f"-{paragraph['end_line']}" if is_long else "")
        echo(" ", styled(place, "cyan"), styled(state, _PARAGRAPH_STYLES.get(state, "dim")))
        echo("   ", paragraph["text"])
        for finding in paragraph["findings"]:
            what = (
                f"renamed to {finding['now']}" if finding["kind"] == "renamed" else finding["reason"] or finding["kind"]
            )
            echo("   ", styled(f"{finding['names']}: {what}", _PARAGRAPH_STYLES[finding["kind"]]))
    if more := answer.get("more_documents"):
        echo(styled(f"  and {more:,} more; --limit 0 lists them", "dim"))


def with_elsewhere(answer: Json, summary: str) -> str:
    """Add the number of results in other repositories to a sentence that counts those in the symbol's."""
    if not (elsewhere := answer.get("total_elsewhere")):
        return summary
    return f"{summary.removesuffix('.')} in {answer['basis']['repo']}, and {elsewhere:,} in other repositories."


def count_sites(answer: Json, sites: list[Json], noun: str) -> str:
    """Return a sentence that counts the sites, and how many of them are certain."""
    certain = sum(site["certain"] for site in sites)
    if len(sites) < answer["total"]:
        return f"{len(sites):,} of {output.count(answer['total'], noun)}."
    if certain < len(sites):
        return f"{output.count(certain, 'certain ' + noun)}, {len(sites) - certain:,} uncertain."
    return f"{output.count(certain, noun)}." if sites else f"No {noun}s."
