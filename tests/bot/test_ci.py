"""The GitHub Action and the GitLab job, run as a runner would run them. Only the installing is stood in for."""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import pytest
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
    mkdir -p venv/bin source && cp "$0" venv/bin/python && ln -s "$GITHUB_ACTION_PATH" source/anchorline
    printf '#!/bin/sh\\nexec "{sys.executable}" -P -m anchorline.cli "$@"\\n' >venv/bin/anchorline
    chmod +x venv/bin/anchorline ;;
*) echo "python $* with token '$ANCHORLINE_TOKEN'" ;;
esac
"""
# In place of the check, this prints the files that it would be about.
LISTING_PYTHON = """\
#!/bin/sh
[ "$*" = "-I -m venv venv" ] || exit 0
mkdir -p venv/bin source && cp "$0" venv/bin/python && ln -s "$GITHUB_ACTION_PATH" source/anchorline
cat >venv/bin/anchorline <<'END'
#!/bin/sh
[ "$1" != stop ] || exit 0
[ -z "$BROKEN" ] || exit 1
head=HEAD
for word; do case $word in --base=*) base=${word#*=} ;; --at=*) head=${word#*=} ;; esac; done
echo checked: $(git -C "$2" diff --name-only "$base...$head")
END
chmod +x venv/bin/anchorline
"""


def test_the_documented_workflow_and_the_action_pass_the_linters(tmp_path):
    page = (ROOT / "docs/bot.md").read_text()
    workflow = next(part.partition("```")[0] for part in page.split("```yaml\n") if part.startswith("# .github"))
    assert "merge_group" in yaml.safe_load(workflow)[True]  # YAML 1.1 reads `on` as true.
    project = Repo.create(tmp_path / "project")
    project.write({".github/workflows/notes.yml": workflow.replace("OWNER/anchorline@TAG", "./")})
    shutil.copy(ROOT / "action.yml", project)
    for command in ([program("actionlint")], [program("shellcheck"), *ROOT.glob("ci/*.sh")]):
        done = subprocess.run(command, cwd=project, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def pull_request(base, head):
    return {"pull_request.base.sha": base, "pull_request.head.sha": head, "GITHUB_BASE_REF": "main"}


def push(before, branch="feature"):
    return {"before": before, "repository.default_branch": "main", "GITHUB_REF": f"refs/heads/{branch}"}


class Runner:
    """A CI runner with one checkout."""

    def __init__(self, scratch, checkout, script=PYTHON):
        (python := scratch / "python3").write_text(script)
        python.chmod(0o755)
        self.checkout = checkout
        self.environment = clean_environment() | {"ANCHORLINE_PROCESSES": "1", "GITHUB_ACTION_PATH": str(ROOT)}
        self.environment |= {"TMPDIR": str(scratch), "RUNNER_TEMP": str(scratch)}
        self.environment["PATH"] = f"{scratch}:{self.environment['PATH']}"

    def action(self, event=None, **given):
        """`event` has the values under `github.event`, by their dotted names, and the runner's own variables."""
        event = event or {}
        described = yaml.safe_load((ROOT / "action.yml").read_text())
        known = {f"github.event.{name}": value for name, value in event.items()}

        def value_of(text):
            names = text.strip("${ }").split(" || ") if text.startswith("${{") else None
            return next(filter(None, map(known.get, names)), "") if names else text

        inputs = {name: value_of(spec["default"]) for name, spec in described["inputs"].items()} | given
        known |= {f"inputs.{name}": value for name, value in inputs.items()}
        (step,) = described["runs"]["steps"]
        variables = {name: value_of(value) for name, value in step["env"].items()}
        return self._run(step["run"], variables | {name: value for name, value in event.items() if name.isupper()})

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
    assert f"--constraint {ROOT}/requirements.lock -- {ROOT} with token ''" in said
    assert action(blocking="true")[0] == 3
    assert [action(token="", blocking="true")[0], action(url="")[0]] == [1, 1]

    status, said = gitlab()
    assert status == 3
    assert note in said and f"requirements.lock -- {SOURCE} with token ''" in said

    checkout.commit(mail(SEND_FOR["unrelated"]))
    status, said = action(blocking="true")
    assert status == 0 and "::notice title=Unrelated changes::1 note" in said and "::warning" not in said, said
    assert [action(blocking="true", strict="true")[0], action(strict="yes")[0]] == [3, 1]
    assert gitlab(STRICT="true")[0] == 3

    # With pull_request_target, the checkout is the target.
    head = checkout.commit(mail(send(retries=6)))
    checkout.git("checkout", "--quiet", "main")
    status, said = action(pull_request(base, head), blocking="true")
    assert status == 3 and note in said, said


def test_both_check_documents_with_no_server_and_the_action_deepens_a_shallow_checkout(repo, tmp_path):
    base = repo.commit(mail(send("send_mail")) | {"AGENTS.md": "Always go through `send_mail`.\n"})
    repo.commit(mail(send("queue_mail")))
    runner = Runner(tmp_path, repo.clone(tmp_path / "checkout", "--depth=1"))
    runner.checkout.git("remote", "rename", "origin", "elsewhere")
    status, said = runner.action(base=base, blocking="true")
    assert status == 1 and "::error::" in said and "fetch-depth: 0" in said, said

    runner.checkout.git("remote", "rename", "elsewhere", "origin")
    # The second is a fork's pull request, which gets the address but no token.
    for inputs, expected in ({"base": "", "blocking": "true"}, 3), ({"base": base, "url": "unused"}, 0):
        status, said = runner.action(**inputs)
        assert status == expected and "::warning file=AGENTS.md,line=1," in said and "queue_mail" in said, said
    status, said = runner.gitlab(base)
    assert status == 3 and "send_mail → queue_mail" in said, said


class History:
    """A pull request that adds mine.py, while others add theirs.py and later.py to its target."""

    def __init__(self, repo, scratch):
        self.repo, self.scratch = repo, scratch
        self.old_base = repo.commit({"start.py": ""})
        theirs = repo.commit({"theirs.py": ""})
        self.target = repo.commit({"later.py": ""})
        repo.git("checkout", "--quiet", "-b", "feature", self.old_base)
        self.first_push = repo.commit({"mine.py": ""})
        self.head = self.merge(self.first_push, theirs, "refs/heads/feature")
        self.trial = self.merge(self.target, self.head, "refs/pull/1/merge")

    def merge(self, first, second, ref):
        tree = self.repo.git("merge-tree", "--write-tree", first, second)
        commit = self.repo.git("commit-tree", "-p", first, "-p", second, "-m", "Merge\n\nparent of none", tree)
        self.repo.git("update-ref", ref, commit)
        return commit

    def runner(self, commit, *options):
        checkout = Repo.create(Path(mkdtemp(dir=self.scratch)) / "checkout")
        checkout.git("remote", "add", "origin", self.repo.path.as_uri())
        checkout.git("fetch", "--quiet", *options, "origin", commit)
        checkout.git("checkout", "--quiet", "--detach", commit)
        return Runner(checkout.path.parent, checkout, LISTING_PYTHON)


@pytest.fixture
def history(repo, tmp_path):
    return History(repo, tmp_path)


def checked(outcome):
    status, said = outcome
    assert status == 0 and "checked:" in said, said
    return said.partition("checked:")[2].splitlines()[0].split()


@pytest.mark.parametrize("options", [(), ("--depth=1",)], ids=["whole", "shallow"])
def test_the_action_checks_only_the_changes_own_commits(history, options):
    pull = pull_request(history.old_base, history.head)
    for commit, event in [
        (history.trial, pull),
        (history.head, pull),
        (history.target, pull),
        (history.trial, {"merge_group.base_sha": history.target}),
        (history.head, push(history.old_base)),
        (history.head, push("1" * 40)),
        (history.head, push("0" * 40)),
    ]:
        assert checked(history.runner(commit, *options).action(event)) == ["mine.py"], event
    on_main = push(history.old_base, "main")
    assert checked(history.runner(history.target, *options).action(on_main)) == ["later.py", "theirs.py"]


def test_a_push_is_not_blamed_for_the_branches_that_it_merges(history, repo):
    repo.git("checkout", "--quiet", "--force", "-b", "release", history.old_base)
    release = repo.commit({"release.py": ""})
    assert checked(history.runner(release).action(push("0" * 40, "hotfix"))) == []
    repo.git("checkout", "--quiet", "feature")
    runner = history.runner(history.merge(repo.commit({"more.py": ""}), release, "refs/heads/feature"))
    assert checked(runner.action(push(history.head))) == ["more.py"]
    assert checked(runner.action(push(history.head) | {"GITHUB_REF_PROTECTED": "true"})) == ["more.py", "release.py"]
    assert checked(runner.gitlab("", CI_DEFAULT_BRANCH="main")) == ["mine.py", "more.py"]


def test_a_base_that_is_given_stands_and_a_check_that_breaks_fails_only_a_blocking_step(history):
    action, pull = history.runner(history.trial).action, pull_request(history.old_base, history.head)
    assert checked(action(pull, base=history.head)) == ["later.py"]
    status, said = action(pull | {"BROKEN": "1"})
    assert status == 0 and "::warning::Nothing was checked." in said
    assert action(pull | {"BROKEN": "1"}, blocking="true")[0] == 1
    assert [action(url="unused", token="unused", blocking=blocking)[0] for blocking in ("false", "true")] == [0, 1]


def test_the_action_passes_over_a_python_that_is_not_supported(history):
    runner = history.runner(history.trial)
    scratch = runner.checkout.path.parent
    (scratch / "python3").rename(scratch / "python3.14")
    (scratch / "python3").symlink_to(shutil.which("false"))
    assert checked(runner.action(base=history.target)) == ["mine.py"]


def test_the_gitlab_job_checks_only_the_changes_own_commits(history, repo):
    assert checked(history.runner(history.head).gitlab("", CI_DEFAULT_BRANCH="main")) == ["mine.py"]
    result = {
        "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": history.head,
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": history.old_base,
    }
    assert checked(history.runner(history.trial).gitlab(history.old_base, **result)) == ["mine.py"]

    repo.git("checkout", "--quiet", "--force", "-b", "stacked", "feature")
    stacked = repo.commit({"stacked.py": ""})
    assert checked(history.runner(stacked).gitlab("", CI_DEFAULT_BRANCH="main")) == ["stacked.py"]
    assert checked(history.runner(history.head).gitlab("", CI_DEFAULT_BRANCH="main")) == ["mine.py"]


def test_the_gitlab_job_starts_no_pipeline_and_holds_up_none():
    """GitLab cannot run here. These are the settings that its reference gives for each of those effects."""
    settings = {name: GITLAB_JOB[name] for name in ("stage", "needs", "interruptible", "allow_failure")}
    assert settings == {"stage": ".post", "needs": [], "interruptible": True, "allow_failure": True}
