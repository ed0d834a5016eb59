"""The files that deploy Wordkin. `make image-test` runs the image itself."""

from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from wordkin_app.cli.service import serve

ROOT = Path(__file__).parent.parent
MANIFESTS = list(yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text()))


def test_the_manifests_fit_the_schemas_of_kubernetes():
    for manifest in MANIFESTS:
        kubernetes_validate.validate(manifest, "1.36", strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(MANIFESTS[-1] | {"mistyped": 1}, "1.36", strict=True)


def test_each_service_leads_to_pods_whose_command_and_probes_the_server_has(server):
    pods = [manifest["spec"]["template"] for manifest in MANIFESTS if "template" in manifest.get("spec", {})]
    roles = {}
    for service in (manifest for manifest in MANIFESTS if manifest["kind"] == "Service"):
        (pod,) = (pod for pod in pods if pod["metadata"]["labels"] == service["spec"]["selector"])
        (container,) = pod["spec"]["containers"]
        flags = serve.make_context("serve", container["args"][1:]).params
        roles[service["metadata"]["name"]] = [name for name in ("follow", "backup_to") if flags[name]]
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert server.get(container[probe]["httpGet"]["path"]).is_success
    assert roles == {"wordkin": ["follow"], "wordkin-primary": ["backup_to"]}


def test_compose_can_wait_for_every_service():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    without_their_own = [name for name, service in services.items() if "test" not in service.get("healthcheck", {})]
    assert without_their_own == ["api"] and "healthcheck" not in services["api"]  # which has the image's
