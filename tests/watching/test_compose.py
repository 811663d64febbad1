"""There is no container engine here, so the Compose file's commands and health checks run as plain processes."""

import json
import subprocess
import sys
from pathlib import Path

from harness import clean_environment, until
from team_harness import program

DOCKER = Path(__file__).parents[2] / "docker"


def test_the_compose_file_is_valid_and_its_health_checks_tell_the_truth(make_team):
    command = [program("docker-compose"), "--file", DOCKER / "compose.yaml", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, env=clean_environment()))["services"]
    built = [service["image"] for service in services.values() if "build" in service]
    assert len(built) == len(set(built)) == 2
    team = make_team(workers=1)
    (worker,) = team.workers
    for name in ("server", "worker"):
        assert team.cli("/", *services[name]["command"], "--help").out.startswith("usage: anchorline")
        for variable in services[name]["environment"]:
            assert variable in (DOCKER.parent / "docs/reference/settings.md").read_text()

    def passes(command):
        return subprocess.run(command, env=worker.environment, capture_output=True).returncode == 0

    server_check = [sys.executable, "-c", services["server"]["healthcheck"]["test"][-1]]
    server_check[-1] = server_check[-1].replace("http://127.0.0.1:7777", team.url)
    worker_check = ["sh", "-c", services["worker"]["healthcheck"]["test"][-1].replace("$$", "$")]
    assert passes(server_check)
    until(lambda: passes(worker_check))

    assert team.server.stop() == 0
    assert not passes(server_check)
    until(lambda: not passes(worker_check))
