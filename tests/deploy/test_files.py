"""deploy/, as far as it can be checked with no container engine, cluster or running systemd."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from bench.support import PROGRAM
from prequent.api.running import in_thread
from prequent.service.settings import Settings
from tests.manual import ROOT, program
from tests.support import http_client

DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
UNIT = DEPLOY / "systemd" / "prequent.service"
SECRETS = {"POSTGRES_PASSWORD": "p@ss/word", "PREQUENT_ADMIN_TOKEN": "t" * 40}


def call(name, *arguments, **variables):
    command, given = [program(name), *arguments], {"PATH": os.environ["PATH"]} | variables
    return subprocess.run(command, env=given, capture_output=True, text=True, timeout=120)


def output(name, *arguments, **variables):
    done = call(name, *arguments, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def named(pattern):
    """In the files and their page. A user's own .env is none of our business."""
    files = [path for path in DEPLOY.rglob("[!.]*") if path.is_file()]
    files.append(ROOT / "docs" / "deploying.md")
    return {name for path in files for name in re.findall(pattern, path.read_text())}


def test_every_variable_is_one_that_prequent_reads():
    known = {f"PREQUENT_{name.upper()}" for name in vars(Settings())}
    for path in [*(ROOT / "client").rglob("*.py"), *(ROOT / "server/prequent/cli").rglob("*.py")]:
        known |= set(re.findall(r"PREQUENT_[A-Z_]+", path.read_text()))
    found = named(r"\bPREQUENT_[A-Z_]+")
    assert "PREQUENT_DB" in found and found - known == set()


def test_every_metric_is_one_that_prequent_serves():
    with in_thread(http="127.0.0.1:0") as endpoints, http_client(endpoints.http) as web:
        text = web.get("/metrics").text
    served = set(re.findall(r"^(?:# TYPE )?(prequent_\w+)", text, re.MULTILINE))
    found = named(r"\bprequent_\w+")
    assert "prequent_ready" in found and found - served == set()


def test_the_build_context_has_what_the_image_needs_and_no_more():
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    assert next(line for line in lines if not line.startswith("#")) == "*"
    allowed = [Path(line[1:]) for line in lines if line.startswith("!")]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = [
        *project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"],
        *("pyproject.toml", project["project"]["readme"]),
        *re.findall(r"(?:--constraint|COPY --chmod=\d+) (\S+)", DOCKERFILE),
    ]
    assert all((ROOT / path).exists() for path in needed)
    assert all(any(Path(path).is_relative_to(folder) for folder in allowed) for path in needed)
    assert all(any(Path(path).is_relative_to(folder) for path in needed) for folder in allowed)
    extras = re.search(r"ARG EXTRAS=(\S+)", DOCKERFILE)[1].split(",")
    assert set(extras) <= project["project"]["optional-dependencies"].keys()


@pytest.mark.parametrize(("grep_status", "processor"), [(0, "x86-64-v3"), (1, "generic")])
def test_the_image_leaves_its_kernels_to_processors_with_avx2(tmp_path, grep_status, processor):
    (tmp_path / "kernels").mkdir()
    scripts = {
        "entrypoint.sh": (DEPLOY / "entrypoint.sh").read_text(),
        "grep": f"#!/bin/sh\nexit {grep_status}",
        "prequent": '#!/bin/sh\necho "$NUMBA_CPU_NAME"',
    }
    for name, text in scripts.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    variables = {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "NUMBA_CPU_NAME": re.search(r"NUMBA_CPU_NAME=(x86\S+)", DOCKERFILE)[1],
        "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
    }
    assert output("sh", tmp_path / "entrypoint.sh", **variables) == f"{processor}\n"


COMPOSE = ("docker-compose", "--env-file", os.devnull, "--file", DEPLOY / "compose.yaml", "config")


def test_compose_publishes_only_on_loopback():
    services = json.loads(output(*COMPOSE, "--format", "json", **SECRETS))["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert "ports" not in services["postgres"]
    build = services["prequent"]["build"]
    assert Path(build["context"], build["dockerfile"]).samefile(DEPLOY / "Dockerfile")
    mounts = services["prometheus"]["volumes"]
    assert all(Path(mount["source"]).is_file() for mount in mounts if mount["type"] == "bind")
    scraped = yaml.safe_load((DEPLOY / "prometheus" / "compose.yml").read_text())
    [target] = scraped["scrape_configs"][0]["static_configs"][0]["targets"]
    assert target == f"{services['prequent']['environment']['PREQUENT_HTTP_HOST']}:8051"


@pytest.mark.parametrize("secret", SECRETS)
def test_compose_has_no_default_secret(secret):
    done = call(*COMPOSE, **SECRETS | {secret: ""})
    assert done.returncode != 0 and secret in done.stderr


def test_the_kubernetes_objects_fit_each_other_and_the_image():
    built = yaml.safe_load_all(output("kubectl", "kustomize", DEPLOY / "kubernetes"))
    objects = {
        (resource["kind"], resource["metadata"]["name"]): resource["spec"] for resource in built
    }
    template = objects["StatefulSet", "prequent"]["template"]
    labels, pod = template["metadata"]["labels"], template["spec"]
    [container] = pod["containers"]
    ports = {port["name"]: str(port["containerPort"]) for port in container["ports"]}
    assert list(ports.values()) == re.findall(r"=0\.0\.0\.0:(\d+)", DOCKERFILE)
    assert objects["PodDisruptionBudget", "prequent"]["selector"]["matchLabels"] == labels
    for name in ("prequent", "prequent-pods"):
        assert objects["Service", name]["selector"] == labels
        assert {port["targetPort"] for port in objects["Service", name]["ports"]} <= ports.keys()
    assert f"USER {pod['securityContext']['runAsUser']}:" in DOCKERFILE
    assert "command" not in container, "it would bypass the entrypoint, and so the kernels"

    variables = {variable["name"]: variable for variable in container["env"]}
    domain = f"{objects['StatefulSet', 'prequent']['serviceName']}.prequent.svc"
    assert variables["PREQUENT_ADVERTISE"]["value"] == f"$(POD_NAME).{domain}:{ports['grpc']}"
    assert named(r"DNS:\*\.([\w.-]+)") == {domain}
    assert list(variables).index("POD_NAME") < list(variables).index("PREQUENT_ADVERTISE")
    assert "PREQUENT_ALLOW_INSECURE_REMOTE" not in variables
    assert all("value" not in variables[n] for n in ("PREQUENT_DB", "PREQUENT_ADMIN_TOKEN"))
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    assert mounts.keys() == {volume["name"] for volume in pod["volumes"]}
    assert f"NUMBA_CACHE_DIR={mounts['tmp']}/" in DOCKERFILE


def test_prometheus_takes_the_configurations_and_the_rules_pass_their_tests():
    folder = DEPLOY / "prometheus"
    for name in ("compose.yml", "kubernetes.yml"):
        output("promtool", "check", "config", "--syntax-only", folder / name)
    output("promtool", "check", "rules", folder / "alerts.yml")
    output("promtool", "test", "rules", folder / "alerts_test.yml")
    alerts = named(r"- alert: (\w+)")
    assert alerts == named(r"alertname: (\w+)") >= named(r"`(Prequent[A-Z]\w+)`")


def test_the_unit_is_valid_and_confined(tmp_path):
    here = tmp_path / UNIT.name
    here.write_text(UNIT.read_text().replace("/opt/prequent/bin", str(PROGRAM.parent)))
    done = call("systemd-analyze", "verify", here)
    # A misspelt setting is only a warning.
    assert done.returncode == 0 and UNIT.name not in done.stderr, done.stderr
    # In tenths, on a scale from 0 to 10.
    output("systemd-analyze", "security", "--offline=true", "--threshold=15", here)
