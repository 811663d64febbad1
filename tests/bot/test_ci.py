"""The GitHub Action and the GitLab job, run as a runner would run them. Only the installing is stood in for."""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import yaml
from harness import Repo, clean_environment, until
from note_harness import SEND_FOR, mail, send
from team_harness import program

ROOT = Path(__file__).parents[2]
GITLAB_JOB = list(yaml.safe_load_all((ROOT / "ci/gitlab.yml").read_text()))[1]["anchorline-check"]
SOURCE = "git+https://forge.example/anchorline.git"
PYTHON = f"""\
#!/bin/sh
case "$*" in
"-I -m venv venv")
    mkdir -p venv/bin && cp "$0" venv/bin/python
    printf '#!/bin/sh\\nexec "{sys.executable}" -P -m anchorline.cli "$@"\\n' >venv/bin/anchorline
    chmod +x venv/bin/anchorline ;;
*) echo "python $* with token '$ANCHORLINE_TOKEN'" ;;
esac
"""


def test_the_documented_workflow_and_the_action_pass_the_linters(tmp_path):
    page = (ROOT / "docs/bot.md").read_text()
    workflow = next(part.partition("```")[0] for part in page.split("```yaml\n") if part.startswith("# .github"))
    project = Repo.create(tmp_path / "project")
    project.write({".github/workflows/notes.yml": workflow.replace("OWNER/anchorline@TAG", "./")})
    shutil.copy(ROOT / "action.yml", project)
    for command in ([program("actionlint")], [program("shellcheck"), ROOT / "ci/github.sh"]):
        done = subprocess.run(command, cwd=project, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


class Runner:
    """A CI runner with one checkout."""

    def __init__(self, scratch, checkout):
        (python := scratch / "python3").write_text(PYTHON)
        python.chmod(0o755)
        self.checkout = checkout
        self.environment = clean_environment() | {"ANCHORLINE_PROCESSES": "1", "GITHUB_ACTION_PATH": str(ROOT)}
        self.environment |= {"TMPDIR": str(scratch), "RUNNER_TEMP": str(scratch)}
        self.environment["PATH"] = f"{scratch}:{self.environment['PATH']}"

    def action(self, **given):
        described = yaml.safe_load((ROOT / "action.yml").read_text())
        inputs = {name: spec.get("default") for name, spec in described["inputs"].items()} | given
        (step,) = described["runs"]["steps"]
        variables = {name: inputs[value.split()[1].removeprefix("inputs.")] for name, value in step["env"].items()}
        return self._run(step["run"], variables)

    def gitlab(self, base, **variables):
        variables |= {"CI_PROJECT_DIR": str(self.checkout.path), "CI_MERGE_REQUEST_DIFF_BASE_SHA": base}
        return self._run("\n".join(GITLAB_JOB["script"]), variables | {"ANCHORLINE_SOURCE": SOURCE})

    def _run(self, script, variables):
        options = {"cwd": self.checkout, "env": self.environment | variables, "capture_output": True, "text": True}
        done = subprocess.run(["bash", "-ec", script], **options)
        return done.returncode, done.stdout + done.stderr


def test_both_report_a_stale_note_from_the_teams_server(make_team, repo, tmp_path):
    base, team = repo.commit(mail(send())), make_team()
    team.client.call("add_repository", url=repo.path.as_uri(), name="shop")
    until(lambda: team.indexed("shop"))
    note = team.client.call("note_add", repo="shop", text="It tries 3 times", on=["send"])["id"]
    token = team.cli("/", "token", "create", "ci", "--role", "viewer", "--repo", "shop", "--read", "shop").out.strip()
    checkout = repo.clone(tmp_path / "a checkout")
    checkout.git("checkout", "--quiet", "--detach")
    checkout.commit(mail(send(retries=5)))
    runner = Runner(tmp_path, checkout)
    action = partial(runner.action, url=team.url, token=token, base=base)
    gitlab = partial(runner.gitlab, base, ANCHORLINE_URL=team.url, ANCHORLINE_TOKEN=token)

    status, said = action()
    assert status == 0 and "::warning file=mail.py,line=6" in said and note in said, said
    assert f"-- {ROOT} with token ''" in said
    assert action(blocking="true")[0] == 3
    assert [action(token="", blocking="true")[0], action(url="")[0]] == [1, 1]

    status, said = gitlab()
    assert [status] == GITLAB_JOB["allow_failure"]["exit_codes"]
    assert note in said and f"-- {SOURCE} with token ''" in said

    checkout.commit(mail(SEND_FOR["unrelated"]))
    status, said = action(blocking="true")
    assert status == 0 and "::notice title=Unrelated changes::1 note" in said and "::warning" not in said, said
    assert [action(blocking="true", strict="true")[0], action(strict="yes")[0]] == [3, 1]
    assert gitlab(STRICT="true")[0] == 3


def test_both_check_documents_with_no_server_and_the_action_deepens_a_shallow_checkout(repo, tmp_path):
    base = repo.commit(mail(send("send_mail")) | {"AGENTS.md": "Always go through `send_mail`.\n"})
    repo.commit(mail(send("queue_mail")))
    runner = Runner(tmp_path, repo.clone(tmp_path / "checkout", "--depth=1"))
    runner.checkout.git("remote", "rename", "origin", "elsewhere")
    status, said = runner.action(base=base)
    assert status == 1 and "::error::" in said and "fetch-depth: 0" in said, said

    runner.checkout.git("remote", "rename", "elsewhere", "origin")
    # The second is a fork's pull request, which gets the address but no token.
    for inputs, expected in ({"base": "", "blocking": "true"}, 3), ({"base": base, "url": "unused"}, 0):
        status, said = runner.action(**inputs)
        assert status == expected and "::warning file=AGENTS.md,line=1," in said and "queue_mail" in said, said
    status, said = runner.gitlab(base)
    assert status == 3 and "send_mail → queue_mail" in said, said
