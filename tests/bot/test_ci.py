"""The GitHub Action and the GitLab job, run as a runner would run them. Only the installing is stood in for."""

import shutil
import subprocess
import sys
from pathlib import Path

import yaml
from harness import Repo, clean_environment, until
from note_harness import SEND_FOR, mail, send
from team_harness import program

ROOT = Path(__file__).parents[2]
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


def test_both_report_a_stale_note_from_the_teams_server(make_team, repo, tmp_path):
    base, team = repo.commit(mail(send())), make_team()
    team.client.call("add_repository", url=repo.path.as_uri(), name="shop")
    until(lambda: team.indexed("shop"))
    note = team.client.call("note_add", repo="shop", text="It tries 3 times", on=["send"])["id"]
    token = team.cli("/", "token", "create", "ci", "--role", "viewer", "--repo", "shop", "--read", "shop").out.strip()
    checkout = repo.clone(tmp_path / "a checkout")
    checkout.git("checkout", "--quiet", "--detach")
    checkout.commit(mail(send(retries=5)))
    (python := tmp_path / "python3").write_text(PYTHON)
    python.chmod(0o755)
    environment = clean_environment() | {"TMPDIR": str(tmp_path), "ANCHORLINE_PROCESSES": "1"}
    environment["PATH"] = f"{tmp_path}:{environment['PATH']}"

    def run(script, variables):
        options = {"cwd": checkout, "env": environment | variables, "capture_output": True, "text": True}
        done = subprocess.run(["bash", "-ec", script], **options)
        return done.returncode, done.stdout + done.stderr

    def action(**given):
        described = yaml.safe_load((ROOT / "action.yml").read_text())
        inputs = {name: one.get("default") for name, one in described["inputs"].items()}
        inputs |= {"url": team.url, "token": token, "base": base} | given
        (step,) = described["runs"]["steps"]
        variables = {name: inputs[value.split()[1].removeprefix("inputs.")] for name, value in step["env"].items()}
        return run(step["run"], variables | {"GITHUB_ACTION_PATH": str(ROOT), "RUNNER_TEMP": str(tmp_path)})

    status, said = action()
    assert status == 0 and "::warning file=mail.py,line=6" in said and note in said, said
    assert f"-- {ROOT} with token ''" in said
    assert action(blocking="true")[0] == 3
    assert [action(token="")[0], action(token="", blocking="true")[0], action(url="")[0]] == [0, 1, 1]

    _, jobs = yaml.safe_load_all((ROOT / "ci/gitlab.yml").read_text())
    job, source = jobs["anchorline-check"], "git+https://forge.example/anchorline.git"
    variables = {"ANCHORLINE_URL": team.url, "ANCHORLINE_TOKEN": token, "ANCHORLINE_SOURCE": source}
    variables |= {"CI_PROJECT_DIR": str(checkout.path), "CI_MERGE_REQUEST_DIFF_BASE_SHA": base}
    status, said = run("\n".join(job["script"]), variables)
    assert [status] == job["allow_failure"]["exit_codes"] and note in said and f"-- {source} with token ''" in said

    checkout.commit(mail(SEND_FOR["unrelated"]))
    status, said = action(blocking="true")
    assert status == 0 and "::notice title=Unrelated changes::1 note" in said and "::warning" not in said, said
    assert [action(blocking="true", strict="true")[0], action(strict="yes")[0]] == [3, 1]
    assert run("\n".join(job["script"]), variables | {"STRICT": "true"})[0] == 3
