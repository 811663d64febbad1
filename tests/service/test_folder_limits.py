"""Which checkouts a folder is found to hold, and where the search stops."""

import pytest
from anchorline.client.folder import checkouts_in, several_in
from anchorline.core import limits
from anchorline.core.errors import LimitExceeded


def make(folder, *paths):
    for path in paths:
        (folder / path / ".git").mkdir(parents=True)
    return str(folder)


def test_checkouts_are_found_two_levels_down_and_not_inside_each_other(tmp_path):
    too_deep = "/".join("d" * (limits.FOLDER_DEPTH + 1))
    folder = make(tmp_path, "lib", "lib/inner", "team/app", too_deep, ".cache/x", "node_modules/y")
    assert checkouts_in(folder) == ["lib", "team/app"]


def test_a_checkout_that_links_lead_to_is_listed_once(tmp_path):
    folder = tmp_path / "work"
    make(tmp_path, "work/lib", "far/app")
    for name, target in {"a": "lib", "app": "../far/app", "b": "app", "loop": ".", "dangling": "gone"}.items():
        (folder / name).symlink_to(target)
    assert checkouts_in(str(folder)) == ["app", "lib"]


@pytest.mark.parametrize("variable", ["HOME", "TMPDIR"])
def test_a_home_or_temporary_folder_is_never_searched(tmp_path, monkeypatch, variable):
    folder = make(tmp_path / "wide", "lib", "app")
    assert several_in(folder) == ["app", "lib"]
    monkeypatch.setenv(variable, folder)
    assert checkouts_in(folder) == checkouts_in(str(tmp_path)) == []


def test_a_folder_that_all_users_share_is_never_searched(tmp_path):
    folder = make(tmp_path, "lib", "app")
    tmp_path.chmod(0o1777)
    assert checkouts_in(folder) == []


def test_too_many_checkouts_are_not_taken_together(tmp_path):
    folder = make(tmp_path, *(f"r{number}" for number in range(limits.FOLDER_CHECKOUTS)))
    assert len(several_in(folder)) == limits.FOLDER_CHECKOUTS
    make(tmp_path, "last")
    assert several_in(folder) == []


def test_the_search_stops_among_too_many_entries(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FOLDER_ENTRIES", 3)
    folder = make(tmp_path, "team/a", "team/b")
    assert len(checkouts_in(folder)) == 2
    (tmp_path / "team/notes.txt").touch()
    with pytest.raises(LimitExceeded, match="over 3 entries"):
        checkouts_in(folder)
