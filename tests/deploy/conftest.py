import asyncio
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from rota_cli.embedded.binaries import cache_dir
from tests.support.programs import require, unavailable

DEPLOY = Path(__file__).parents[2] / "deploy"
TOOLS = ["kubernetes-server", "kustomize", "kubernetes-client", "etcd"]


@pytest.fixture(scope="session")
def kubernetes_tools():
    """The folder with kube-apiserver, etcd, kubectl and kustomize, from conda-forge."""
    import rattler

    async def install():
        detected = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], TOOLS, virtual_packages=detected)
        await rattler.install(records, prefix, show_progress=False)

    prefix = cache_dir() / "kubernetes"
    if not (prefix / ".complete").exists():
        try:
            asyncio.run(install())
        except Exception as error:
            unavailable(f"Kubernetes could not be installed from conda-forge: {error}")
        (prefix / ".complete").touch()
    return prefix / "bin"


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A folder with a self-signed tls.crt for 127.0.0.1, and its tls.key."""
    folder = tmp_path_factory.mktemp("certificate")
    command = [require("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    command += ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    command += ["-keyout", "tls.key", "-out", "tls.crt"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def build(kubernetes_tools, certificate, tmp_path):
    """Fill in an overlay as an operator would, and return what Kustomize makes of it."""

    def build(overlay, **secrets):
        folder = shutil.copytree(DEPLOY / "kubernetes", tmp_path / "kubernetes") / overlay
        lines = (folder / "secrets.env.example").read_text().splitlines()
        examples = dict(line.split("=", 1) for line in lines if not line.startswith("#"))
        filled = {name: value or os.urandom(24).hex() for name, value in examples.items()} | secrets
        (folder / "secrets.env").write_text("".join(f"{k}={v}\n" for k, v in filled.items()))
        for name in ("postgres-ca.crt", "nats-ca.crt"):
            shutil.copy(certificate / "tls.crt", folder / name)
        built = subprocess.check_output([kubernetes_tools / "kustomize", "build", folder])
        return list(yaml.safe_load_all(built))

    return build
