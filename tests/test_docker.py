"""What can be said of docker/ without a Docker engine."""

import re
from pathlib import Path

import yaml

from tests.servers import IMAGE

ROOT = Path(__file__).parents[1]
COMPOSE = yaml.safe_load((ROOT / "docker" / "compose.yaml").read_text())
NEO4J = COMPOSE["services"]["neo4j"]
CLI = COMPOSE["services"]["latticedb"]
DOCKERFILE = (ROOT / "docker" / "Dockerfile").read_text()


def test_the_server_is_the_tested_one_and_keeps_its_data():
    assert NEO4J["image"] == IMAGE
    assert NEO4J["volumes"] == ["data:/data"] and "data" in COMPOSE["volumes"]
    assert "cypher-shell" in NEO4J["healthcheck"]["test"][1]


def test_the_server_is_closed_by_default():
    assert {port.rsplit(":", 2)[0] for port in NEO4J["ports"]} == {"127.0.0.1"}
    # The image makes a setting of every NEO4J_ variable that it does not know.
    settings = {
        name.removeprefix("NEO4J_").replace("_", ".").replace("..", "_"): value
        for name, value in NEO4J["environment"].items()
    }
    assert settings.pop("AUTH").startswith("neo4j/${NEO4J_PASSWORD:?")
    assert all(map(str.islower, settings))
    assert settings["dbms.security.allow_csv_import_from_file_urls"] == "false"
    assert settings["internal.dbms.cypher_ip_blocklist"] == "0.0.0.0/0,::/0"
    assert settings["dbms.usage_report.enabled"] == settings["client.allow_telemetry"] == "false"


def test_the_command_line_sees_files_and_keeps_its_cache():
    mounts = dict(volume.rsplit(":", 1)[::-1] for volume in CLI["volumes"])
    [folder] = re.findall(r"(?m)^WORKDIR (.*)", DOCKERFILE)
    [home] = re.findall(r"(?m)^ENV HOME=(.*)", DOCKERFILE)
    assert "PWD" in mounts[folder]
    assert mounts[home] in COMPOSE["volumes"]


def test_the_explorer_is_reached_from_this_machine_alone(cli):
    [published] = CLI["ports"]
    host, outer, inner = published.split(":")
    assert (host, outer) == ("127.0.0.1", inner)  # so the address that it prints holds outside
    usage = cli("serve", "--help").out
    assert "--host" in usage and inner in usage


def test_the_image_copies_what_is_there_and_leaves_root():
    copied = {name for line in re.findall(r"(?m)^COPY (.*) ", DOCKERFILE) for name in line.split()}
    ignored = (ROOT / "docker" / "Dockerfile.dockerignore").read_text()
    assert copied == set(re.findall(r"(?m)^!(.*)", ignored))
    assert copied <= {path.name for path in ROOT.iterdir()}
    assert re.findall(r"(?m)^USER (.*)", DOCKERFILE) == ["latticedb"]
