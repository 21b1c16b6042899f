import subprocess
from contextlib import ExitStack, contextmanager

import pytest
import yaml

from rota_cli.embedded.ports import HOST, free_port
from tests.support.waiting import eventually

pytestmark = pytest.mark.timeout(600)  # The first run downloads Kubernetes.


@contextmanager
def running(command, folder):
    with (folder / f"{command[0].name}.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        yield
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def kubectl(kubernetes_tools, certificate, tmp_path_factory):
    """Speaks to a real API server, which has no nodes."""
    folder, port = tmp_path_factory.mktemp("kubernetes"), free_port()
    store, peers = (f"http://{HOST}:{free_port()}" for _ in range(2))
    key, crt = certificate / "tls.key", certificate / "tls.crt"
    (folder / "tokens").write_text("token,admin,1,system:masters\n")
    (folder / "config").touch()
    etcd = [kubernetes_tools / "etcd", "--unsafe-no-fsync", f"--listen-peer-urls={peers}"]
    etcd += [f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    server = [
        kubernetes_tools / "kube-apiserver",
        f"--etcd-servers={store}",
        f"--secure-port={port}",
    ]
    server += [f"--bind-address={HOST}", f"--advertise-address={HOST}", "--token-auth-file=tokens"]
    server += ["--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24"]
    server += [f"--tls-cert-file={crt}", f"--tls-private-key-file={key}"]
    server += [f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"]
    server += ["--service-account-issuer=test"]
    client = [
        kubernetes_tools / "kubectl",
        "--kubeconfig=config",
        "--cache-dir=cache",
        "--token=token",
    ]
    client += [f"--server=https://{HOST}:{port}", f"--certificate-authority={crt}"]

    def kubectl(*arguments, objects=()):
        given = {"input": yaml.safe_dump_all(objects), "text": True, "capture_output": True}
        return subprocess.run([*client, *arguments], cwd=folder, **given)

    with ExitStack() as held:
        held.enter_context(running(etcd, folder))
        held.enter_context(running(server, folder))
        eventually(lambda: not kubectl("get", "--raw=/readyz").returncode, "the API server", 120)
        yield kubectl


def apply(kubectl, objects):
    [namespace] = [each for each in objects if each["kind"] == "Namespace"]
    assert namespace["metadata"]["labels"]["pod-security.kubernetes.io/warn"] == "restricted"
    assert not kubectl("apply", "-f-", objects=[namespace]).returncode
    return kubectl("apply", "-f-", "--dry-run=server", "--warnings-as-errors", objects=objects)


@pytest.mark.parametrize("overlay", ["bundled", "external"])
def test_the_api_server_takes_the_overlay_under_the_restricted_policy(kubectl, build, overlay):
    objects = build(overlay)

    applied = apply(kubectl, objects)

    assert (applied.returncode, applied.stderr) == (0, "")
    assert applied.stdout.count("(server dry run)") == len(objects)


def test_it_refuses_a_pod_that_is_not_hardened(kubectl, build):
    objects = build("bundled")
    runner = next(each for each in objects if each["kind"] == "Deployment")
    del runner["spec"]["template"]["spec"]["securityContext"]

    applied = apply(kubectl, objects)

    assert applied.returncode and "would violate PodSecurity" in applied.stderr


def test_every_selector_finds_its_pods(build):
    objects = build("bundled")
    workloads = [each for each in objects if each["kind"] in ("Deployment", "StatefulSet")]
    pods = [each["spec"]["template"]["metadata"]["labels"].items() for each in workloads]

    for each in objects:
        if each["kind"] in ("Service", "PodDisruptionBudget"):
            selector = each["spec"]["selector"]
            labels = selector.get("matchLabels", selector).items()
            assert sum(labels <= pod for pod in pods) == 1, each["metadata"]["name"]
        if each["kind"] == "HorizontalPodAutoscaler":
            target = each["spec"]["scaleTargetRef"]["name"]
            [scaled] = [w for w in workloads if w["metadata"]["name"] == target]
            assert "replicas" not in scaled["spec"]
