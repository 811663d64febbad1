"""Laptops and a team's server, as real processes, while a project on a real forge is forked and moved."""

import re
import shlex
import subprocess

from harness import Cli, Repo
from identity_harness import CHANGED_TILL, TILL
from team_harness import program


def test_clones_over_ssh_of_a_fork_and_of_a_moved_project_find_the_notes(
    gitea, make_team, own_cli, make_repo, tmp_path
):
    shop, key = make_repo("shop", {"till.py": TILL, "README.md": str(tmp_path)}), tmp_path / "key"
    project = gitea.publish(shop, private=False)
    name = project.partition("/")[2]
    subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    gitea.api("POST", "user/keys", {"title": name, "key": key.with_suffix(".pub").read_text()})
    (tmp_path / "ssh_config").write_text(
        f"Host work\n HostName 127.0.0.1\n Port {gitea.ssh_url.rpartition(':')[2]}\n User git\n"
        f"Host *\n IdentityFile {key}\n IdentitiesOnly yes\n StrictHostKeyChecking no\n UserKnownHostsFile /dev/null\n"
    )
    team = make_team(ANCHORLINE_EMBEDDING_MODEL="none")
    team.cli("/", "index", gitea.clone_url(project))
    team.cli("/", "note", "add", "Totals are in cents.", "--on", "total", "--repo", name)
    token = team.cli("/", "token", "create", name, "--repo", name, "--read", name).out.strip()
    laptop = Cli(own_cli.home, ANCHORLINE_URL=team.url, ANCHORLINE_TOKEN=token)

    def check(url, folder, upstream=""):
        Repo(tmp_path).git("clone", "--quiet", url, folder)
        (clone := Repo(tmp_path / folder)).write(CHANGED_TILL)
        if upstream:
            clone.git("remote", "add", "upstream", upstream)
        return laptop(clone, "check", ok=False)

    gitea.api("POST", "orgs", {"username": f"org-{name}"})
    fork = gitea.api("POST", f"repos/{project}/forks", {"organization": f"org-{name}", "name": "copy"})["clone_url"]
    assert check(f"{gitea.ssh_url}/{project}.git", "port").status == 3
    assert check(f"work:{project}", "alias").status == 3
    assert check(fork, "fork", f"work:{project}").status == 3

    moved = gitea.api("POST", f"repos/{project}/transfer", {"new_owner": f"org-{name}"})["clone_url"]
    refusal = check(moved, "moved")
    assert refusal.status == 1
    team.cli("/", *shlex.split(re.findall(r"`anchorline (repo join [^`]+)`", refusal.err)[0]))
    assert laptop(tmp_path / "moved", "check", ok=False).status == 3
