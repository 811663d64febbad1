"""Submodules of watched repositories, and of checkouts on other machines."""

from contextlib import closing

import pytest
from anchorline.api.operations.dispatch import dispatch
from anchorline.core.errors import MissingCommits
from anchorline.core.settings import Settings
from anchorline.indexer.git.mirror import pack_trees
from anchorline.indexer.pipeline import build_graph
from anchorline.memory.repositories import bots, repositories
from anchorline.service.code.upkeep import collect_unused
from anchorline.service.context import RequestContext
from anchorline.service.home import Home
from anchorline.service.uploads import new_upload
from anchorline.worker.queue.copies import Copies
from anchorline.worker.queue.tasks import QueueName, Task
from git_server import serving
from msgspec import json
from submodule_harness import LIBRARY, caller_of_tally, callers, check_out, pin
from team_harness import drain


@pytest.fixture
def watch(call, service_home, server):
    def add(**fields):
        call("add_repository", url=f"{server.url}/team/shop", name="shop", poll_seconds=0, **fields)
        drain(service_home)

    return add


def test_nested_submodules_are_fetched_and_a_late_one_is_waited_for(call, watch, host, library, make_repo, tmp_path):
    inner = make_repo("elsewhere", {"night.py": "from till import close_day\n\nclose_day([])\n"})
    pin(host, pin(library, inner.head, "inner", "../inner"))
    watch()
    assert callers(call, "shop", "close_day") == ({"lib/hooks.py"}, False)
    inner.path.rename(tmp_path / "team/libs/inner")
    call("index", "shop")
    assert callers(call, "shop", "close_day") == ({"lib/hooks.py", "lib/inner/night.py"}, True)


def test_only_the_hosts_own_server_is_contacted(call, service_home, watch, server, host, library, tmp_path):
    with serving(tmp_path) as other:
        pin(host, library.head, "remote", f"{other.url}/team/libs/library")
        pin(host, library.head, "disk", str(library.path))
        pin(host, library.head, "file", library.path.as_uri())
        pin(host, library.head, "moved", "../moved")
        server.redirects["/team/moved"] = f"{other.url}/team/libs/library"
        watch(token="secret")
        assert [file["path"] for file in call("status", "shop")["skipped"]] == ["disk", "file", "moved", "remote"]
        assert len(server.logins) == 1 and None not in server.logins and not other.logins

        service_home.settings.submodule_sources = (other.url.removeprefix("http://"),)
        call("index", "shop")
        assert [file["path"] for file in call("status", "shop")["skipped"]] == ["disk", "file", "moved"]
        assert other.logins == {None}


def test_credentials_reach_an_unknown_repository_only_among_admins(
    call, watch, server, host, make_repo, tmp_path, monkeypatch
):
    pin(host, make_repo("team/closed", {"closed.py": "SECRET = 1\n"}).head, "closed", "../closed")
    server.private.add("/team/closed")
    watch(token="secret")
    assert len(call("grep", "shop", pattern="SECRET")["matches"]) == 1

    # The machine's own credentials are not used either.
    (tmp_path / ".netrc").write_text("default login ada password secret\n")
    (tmp_path / "gitconfig").write_text("[http]\n\textraHeader = Authorization: Bearer secret\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    call("token_create", name="guest", repos=["shop"])
    call("index", "shop")
    assert call("grep", "shop", pattern="SECRET")["matches"] == []
    assert callers(call, "shop", "close_day") == ({"lib/hooks.py"}, False)


def test_a_folder_beside_the_host_is_read_only_among_admins(call, host, library, tmp_path):
    pin(host, library.head, url="../library")
    library.path.rename(tmp_path / "team/library")
    assert callers(call, host, "close_day") == ({"lib/hooks.py"}, True)
    call("token_create", name="guest", repos=["shop"])
    assert callers(call, "shop", "close_day") == (set(), False)


def test_a_bot_is_lent_no_repository_that_was_not_opened_to_it(call, service_home, host, library):
    call("add_repository", url=str(host.clone(host.path.parent / "apart/shop", "--bare").path), name="shop")
    shop = repositories.named(service_home.database, "shop")
    bots.save(service_home.database, bots.Bot(shop, ("shop",)))
    pin(host, library.commit(), url=str(library.path))
    host.git("push", "--quiet", shop.source, "main")
    call("index", library)
    call("index", "shop")
    assert callers(call, "shop", "close_day") == (set(), False)
    bots.save(service_home.database, bots.Bot(shop, ("shop",), users=("library",)))
    assert callers(call, "shop", "close_day") == ({"lib/hooks.py"}, True)


def test_a_local_checkout_fetches_only_for_the_precise_pass(call, server, host, library):
    host.git("remote", "add", "origin", f"{server.url}/team/shop")
    call("index", host)
    assert callers(call, host, "close_day") == (set(), False) and not server.logins
    call("index", host, precise=True)
    assert callers(call, host, "close_day") == ({"lib/hooks.py"}, True)


def test_a_worker_is_sent_a_submodule_and_a_removed_one_is_collected(call, watch, service_home, host, tmp_path):
    watch()
    shop = repositories.named(service_home.database, "shop")
    mirror = service_home.mirror(shop)
    task = Task(QueueName.FAST, 1, "shop", mirror.objects.expanded(host.head), (), ())
    source = Copies(tmp_path).source(task, lambda known: pack_trees(mirror, {task.commit}, known))
    paths = {file.path for file in build_graph(service_home.pool, source, task.commit).files}
    assert paths == {".gitmodules", "till.py", *(f"lib/{name}" for name in LIBRARY)}

    copies, service_home.settings.overlay_seconds = service_home.folder(shop) / "submodules", 0
    collect_unused(service_home, shop)
    assert len(list(copies.iterdir())) == 1 and callers(call, "shop") == ({"till.py"}, True)
    host.git("rm", "--quiet", "lib")
    host.commit()
    call("index", "shop")
    collect_unused(service_home, shop)
    assert list(copies.iterdir()) == []


def test_a_sent_checkout_brings_what_was_not_pushed(call, service, watch, server, host, make_repo, tmp_path):
    watch()
    clone = host.clone(tmp_path / "laptop/shop")
    clone.git("remote", "set-url", "origin", f"{server.url}/team/shop")
    inside, sizes = check_out(clone), []

    def own(name, **request):
        return json.decode(json.encode(dispatch(RequestContext(laptop), name, json.encode(request))))

    def ask(operation, repo, **fields):
        sent = own("describe_checkout", checkout=str(repo.path))["sent"]
        try:
            return call(operation, sent=sent, **fields)
        except MissingCommits as missing:
            pack = own("pack_checkout", checkout=str(repo.path), sent=sent, known=missing.candidates)["path"]
        with new_upload(service.home.path, service.caller) as (upload, file), open(pack, "rb") as source:
            file.write(content := source.read())
        sizes.append(int.from_bytes(content[8:12]))  # A pack's header counts its objects.
        call("receive_checkout", sent=sent, pack=upload)
        return call(operation, sent=sent, **fields)

    settings = Settings({"ANCHORLINE_HOME": str(tmp_path / "laptop/home"), "ANCHORLINE_PRECISE": "false"})
    with closing(Home(settings, service.home.pool)) as laptop:
        assert callers(ask, clone) == ({"till.py"}, True) and not sizes
        for name in ("first", "second"):
            inside.write({"audit.py": caller_of_tally(name)[f"{name}.py"]})
            assert callers(ask, clone) == ({"till.py", "lib/audit.py"}, True)
        assert sizes[1] < sizes[0]
        inside.commit()
        clone.commit()
        assert callers(ask, clone) == ({"till.py", "lib/audit.py"}, True)
        assert callers(ask, clone, "close_day", committed=True) == (set(), False)

        # Only a pushed commit makes the server fetch from a new address.
        pin(clone, make_repo("team/closed", {"closed.py": "SECRET = 1\n"}).head, "closed", "../closed")
        assert ask("grep", clone, pattern="SECRET")["matches"] == []
    assert callers(call, "shop") == ({"till.py"}, True)
