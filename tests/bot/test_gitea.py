"""From a push to a merge, with a real Gitea, a real Redis, the server and two workers."""

import re
import secrets
import shlex

import httpx
from harness import until
from note_harness import mail, refund, send


def test_from_push_to_merge(gitea, make_team, repo):
    bot, reader = (f"{name}-{secrets.token_hex(3)}" for name in ("bot", "reader"))
    bot_token, reader_token = gitea.add_user(bot), gitea.add_user(reader)
    repo.commit(mail(send()) | {"README.md": f"Ask @{reader} about `check`.\n"})
    project = gitea.publish(repo)
    for name, permission in ((bot, "write"), (reader, "read")):
        gitea.api("PUT", f"repos/{project}/collaborators/{name}", {"permission": permission})
    team = make_team(workers=2)

    def cli(*words, **options):
        return team.cli("/", *words, **options)

    def comments(number=1):
        return gitea.api("GET", f"repos/{project}/issues/{number}/comments")

    def status(commit):
        found = gitea.api("GET", f"repos/{project}/commits/{commit}/status")["statuses"] or ()
        return [(one["context"], one["status"], one["description"]) for one in found]

    def mentions(text):
        wanted, headers = {"Text": text, "Mode": "comment"}, {"Authorization": f"token {gitea.token}"}
        page = httpx.post(f"{gitea.url}/api/v1/markdown", json=wanted, headers=headers, trust_env=False).text
        assert f"@{reader}" in page
        return f'/{reader}"' in page

    def states():
        return {note["id"]: note["state"] for note in team.client.call("note_list", repo="shop")["notes"]}

    def push(files, branch):
        commit = repo.commit(files)
        repo.git("push", "--quiet", "origin", branch)
        return commit

    options = ("--name", "shop", "--forge", "gitea", "--poll", "0", "--secret", "shared", "--token-file", "-")
    added = cli("repo", "add", gitea.clone_url(project), *options, stdin=bot_token)
    assert "no namespace is open to it; `anchorline bot open shop --repo shop`" in added.out
    gitea.add_hook(project, team.hook_url("shop"), "shared")

    # A push is indexed.
    head = push(mail(send(), refund()), "main")
    until(lambda: team.indexed("shop") == head)
    assert "no namespace is open" in cli("status", "--repo", "shop").out
    assert "posts notes from shop" in cli("repo", "add", gitea.clone_url(project), "--name", "shop", "--bot").out
    text = f"Ask @{reader} before you change the 3 tries\n```\n@{reader}\n/close"
    tries = team.client.call("note_add", repo="shop", text=text, on=["send"])["id"]
    days = team.client.call("note_add", repo="shop", text="Refunds end after 14 days", on=["refund"])["id"]

    # A pull request gets one comment.
    repo.git("checkout", "--quiet", "-b", "feature")
    head = push(mail(send(retries=5), refund(days=30)), "feature")
    gitea.api("POST", f"repos/{project}/pulls", {"title": "Be patient", "head": "feature", "base": "main"})
    until(lambda: status(head))
    assert status(head) == [("anchorline/notes", "success", "This change makes 2 notes stale")]
    (first,) = comments()
    assert first["user"]["login"] == bot and tries in first["body"] and days in first["body"]
    assert f"({gitea.url}/{project}/src/commit/{head}/mail.py#L6)" in first["body"]
    assert mentions(f"@{reader}") and not mentions(first["body"])

    # A fix updates the same comment.
    head = push(mail(send(), refund(days=30)), "feature")
    until(lambda: status(head))
    (second,) = comments()
    assert second["id"] == first["id"] and tries not in second["body"] and days in second["body"]
    assert states() == {tries: "fresh", days: "fresh"}

    # The merge flags the note on main.
    until(lambda: gitea.api("GET", f"repos/{project}/pulls/1")["mergeable"])
    gitea.api("POST", f"repos/{project}/pulls/1/merge", {"Do": "squash", "delete_branch_after_merge": True})
    until(lambda: states() == {tries: "fresh", days: "changed"})
    assert days in cli("bot", "flags", "--repo", "shop").out

    # A fork's pull request is settled by the command in its comment.
    gitea.api("POST", f"repos/{project}/forks", {}, reader_token)
    repo.git("checkout", "--quiet", "main")
    repo.git("pull", "--quiet", "--ff-only")
    head = repo.commit(mail(send(retries=9), refund(days=30)))
    fork = gitea.clone_url(f"{reader}/{project.partition('/')[2]}").replace("://", f"://{reader}:{reader_token}@")
    repo.git("push", "--quiet", fork, "main")
    wanted = {"title": "More tries", "head": f"{reader}:main", "base": "main"}
    gitea.api("POST", f"repos/{project}/pulls", wanted, reader_token)
    until(lambda: status(head))
    cli(*shlex.split(re.search(r"anchorline (note confirm .*)", comments(2)[0]["body"])[1]))
    until(lambda: "makes no note stale now" in comments(2)[0]["body"])

    team.settle()
    assert [one["body"] for one in comments()] == [second["body"]]
    assert len(comments(2)) == 1

    # Gitea has no suggestions, so a rename's fix is a diff in the comment.
    cli("bot", "close", "shop", "--repo", "shop")
    assert "reports only documents" in cli("bot", "set", "--documents", "--repo", "shop").out
    repo.git("checkout", "--quiet", "-b", "rename", "origin/main")
    head = push({"mail.py": repo.git("show", "HEAD:mail.py").replace("check", "check_address") + "\n"}, "rename")
    gitea.api("POST", f"repos/{project}/pulls", {"title": "Rename", "head": "rename", "base": "main"})
    until(lambda: status(head))
    assert status(head) == [("anchorline/notes", "success", "This change makes 1 line of a document wrong")]
    (body,) = (comment["body"] for comment in comments(3))
    assert f" +Ask @{reader} about `check_address`.\n" in body and "drift --fix" in body and not mentions(body)
    assert f"/src/commit/{head}/README.md?display=source#L1)" in body
