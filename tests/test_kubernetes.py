"""The manifests, against Kubernetes' schemas, each other, the image and the real commands."""

import os
import re
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from stream_er.cli import main
from stream_er.settings import load_settings
from stream_er.web.api import ENDPOINTS
from stream_er.web.guards import PROBES

FOLDER = Path(__file__).parents[1] / "deploy" / "kubernetes"
DOCKERFILE = (FOLDER.parent / "Dockerfile").read_text()
VERSION = "1.33"


def documents(name):
    return list(yaml.safe_load_all((FOLDER / name).read_text()))


[KUSTOMIZATION], [SECRET] = documents("kustomization.yaml"), documents("secret.example.yaml")
OBJECTS = [item for name in KUSTOMIZATION["resources"] for item in documents(name)]
SETS = [item for item in OBJECTS if item["kind"] == "StatefulSet"]


def name_of(item):
    return f"{item['kind']}/{item['metadata']['name']}"


class Pod:
    def __init__(self, stateful_set):
        self.set = stateful_set["spec"]
        self.labels = self.set["template"]["metadata"]["labels"]
        self.spec = self.set["template"]["spec"]
        [self.container] = self.spec["containers"]
        self.mounts = {item["name"]: item["mountPath"] for item in self.container["volumeMounts"]}
        self.ports = {
            port["name"]: port["containerPort"] for port in self.container.get("ports", [])
        }

    def files(self):
        """What its volumes put where, from the ConfigMap and the Secret."""
        found, [config_map] = {}, KUSTOMIZATION["configMapGenerator"]
        for volume in self.spec["volumes"]:
            folder = self.mounts[volume["name"]]
            if "configMap" in volume:
                assert volume["configMap"]["name"] == config_map["name"]
                found |= {f"{folder}/{name}": FOLDER / name for name in config_map["files"]}
            elif secret := volume.get("secret"):
                for item in secret["items"]:
                    found[f"{folder}/{item['path']}"] = from_secret(
                        secret["secretName"], item["key"]
                    )
        return found

    def settings(self, monkeypatch):
        for name in [name for name in os.environ if name.startswith("STREAM_ER_")]:
            monkeypatch.delenv(name)
        for variable in self.container["env"]:
            reference = variable.get("valueFrom", {}).get("secretKeyRef")
            text = from_secret(**reference) if reference else variable.get("value", "")
            if variable.get("valueFrom", {}).get("fieldRef") == {"fieldPath": "status.podIP"}:
                text = "192.0.2.7"
            monkeypatch.setenv(variable["name"], text)
        return load_settings(self.files()[os.environ["STREAM_ER_SETTINGS"]])


def from_secret(name, key):
    assert name == SECRET["metadata"]["name"] and key in SECRET["stringData"]
    return f"a-secret-called-{key}"


@pytest.fixture(params=SETS, ids=name_of)
def pod(request):
    return Pod(request.param)


@pytest.mark.parametrize("item", [*OBJECTS, SECRET], ids=name_of)
def test_each_object_fits_its_schema(item):
    kubernetes_validate.validate(item, VERSION, strict=True)


def test_the_schemas_catch_a_misspelt_field():
    misspelt = yaml.safe_load(yaml.dump(SETS[0]).replace("livenessProbe", "livelinessProbe"))
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(misspelt, VERSION, strict=True)


def test_the_command_is_real_and_keeps_its_state_on_the_volume(pod):
    name, *arguments = pod.container["args"]
    state = main.commands[name].make_context(name, arguments).params["state"]
    [claim] = pod.set["volumeClaimTemplates"]
    volume = pod.mounts[claim["metadata"]["name"]]
    assert state.is_relative_to(volume)
    assert f"NUMBA_CACHE_DIR={volume}/" in DOCKERFILE
    assert pod.mounts.keys() == {
        claim["metadata"]["name"],
        *(v["name"] for v in pod.spec["volumes"]),
    }


def test_it_runs_our_image_as_its_user(pod):
    assert [image["name"] for image in KUSTOMIZATION["images"]] == [pod.container["image"]]
    [user] = re.findall(r"^USER (\d+)", DOCKERFILE, re.MULTILINE)
    assert pod.spec["securityContext"]["runAsUser"] == int(user)


def test_the_settings_load_and_take_their_secrets_from_the_secret(pod, monkeypatch):
    security = pod.settings(monkeypatch).kafka.security
    assert security.uses_tls and security.ca_file in pod.files()
    assert security.password == from_secret("stream-er", "kafka-password")


def test_the_probes_reach_the_workers_server(monkeypatch):
    [pod] = (Pod(item) for item in SETS if Pod(item).container["args"][0] == "worker")
    web = pod.settings(monkeypatch).web
    assert (web.enabled, web.host) == (True, "0.0.0.0")
    without_token = {item.path for item in ENDPOINTS if item.method == "GET"} & set(PROBES)
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        request = pod.container[probe]["httpGet"]
        assert request["path"] in without_token and pod.ports[request["port"]] == web.port


@pytest.mark.parametrize("item", OBJECTS, ids=name_of)
def test_each_selector_finds_one_kind_of_pod(item):
    selector = item["spec"]["selector"]
    wanted = selector.get("matchLabels", selector).items()
    [pod] = (pod for pod in map(Pod, SETS) if wanted <= pod.labels.items())
    assert all(port["targetPort"] in pod.ports for port in item["spec"].get("ports", []))
