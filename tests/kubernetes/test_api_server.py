"""A real kube-apiserver takes our labels. `make test-kubernetes` starts these through `run`."""

import contextlib
import json
import os
import secrets
import subprocess
import time

import pytest
from project import BUILD
from scheduler_networks import MADE, TIER, corpus_networks, domains, host_names, node, node_list

TOOLS = BUILD / "kubernetes" / "bin"
SOURCES = MADE | {name: path for name, path in corpus_networks().items() if "gb200-8" in name}
APPLY = ("apply", "--server-side", "--field-manager=gputopo", "-f", "-")


def output_of(*words, stdin=""):
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, timeout=120)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return done.stdout


def gputopo(*words, stdin):
    return output_of(BUILD / "bin" / "gputopo", *words, "--network", "-", stdin=stdin)


def shown(text):
    return json.loads(gputopo("show", "--json", stdin=text))["network"]


def server_commands(folder):
    key = folder / "accounts.key"
    output_of(TOOLS / "openssl", "genrsa", "-out", key, "2048")
    yield [TOOLS / "etcd", f"--data-dir={folder}/etcd", "--unsafe-no-fsync"]
    yield [
        TOOLS / "kube-apiserver",
        "--etcd-servers=http://127.0.0.1:2379",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.0.0.0/24",
        "--service-account-issuer=test",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
        f"--cert-dir={folder}",
        f"--token-auth-file={folder}/tokens",
    ]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if "GPUTOPO_OWN_NETWORK" not in os.environ:
        pytest.exit("these tests need a network of their own; run 'make test-kubernetes'", 2)
    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex()
    (folder / "tokens").write_text(f"{token},tester,1,system:masters\n")
    flags = ["--kubeconfig=/dev/null", "--server=https://127.0.0.1:6443", f"--token={token}"]
    flags += [f"--certificate-authority={folder}/apiserver.crt", f"--cache-dir={folder}/cache"]

    def kubectl(*words, stdin=""):
        return output_of(TOOLS / "kubectl", *flags, *words, stdin=stdin)

    with contextlib.ExitStack() as stack:
        for words in server_commands(folder):
            daemon = subprocess.Popen(words, stdin=subprocess.DEVNULL)
            stack.callback(daemon.wait)
            stack.callback(daemon.kill)
        deadline = time.monotonic() + 120
        while True:
            with contextlib.suppress(RuntimeError):
                kubectl("get", "--raw", "/readyz")
                break
            assert time.monotonic() < deadline, "gave up waiting for kube-apiserver"
            time.sleep(0.5)
        yield kubectl


@pytest.fixture
def kubectl(server):
    yield server
    server("delete", "--raw", "/api/v1/nodes")


@pytest.mark.parametrize("name", SOURCES)
def test_the_labels_apply_and_read_back(kubectl, name):
    text = SOURCES[name] if name in MADE else SOURCES[name].read_text()
    labels = gputopo("export", "-f", "k8s-labels", stdin=text)
    hosts = host_names(shown(labels))
    kubectl("create", "-f", "-", stdin=node_list(*(node(host, {"own": "kept"}) for host in hosts)))
    kubectl(*APPLY, stdin=labels)
    answer = kubectl("get", "nodes", "-o", "json", "-l", "own=kept")
    assert host_names(shown(answer)) == hosts
    assert domains(shown(answer)) == domains(shown(text), hosts)


def test_a_later_file_replaces_the_labels_and_a_cordoned_node_is_not_chosen(kubectl):
    labels = gputopo("export", "-f", "k8s-labels", stdin=MADE["two-pods"])
    with pytest.raises(RuntimeError, match="not found"):  # the manual's check for absent nodes
        kubectl("get", "-f", "-", stdin=labels)
    kubectl("create", "-f", "-", stdin=node_list(*map(node, host_names(shown(labels)))))
    kubectl(*APPLY, stdin=labels)
    halves = "BlockName=a Nodes=gpu[01-08]\nBlockName=b Nodes=gpu[09-16]\n"
    kubectl(*APPLY, stdin=gputopo("export", "-f", "k8s-labels", stdin=halves))
    kubectl("cordon", "gpu01")
    answer = kubectl("get", "nodes", "-o", "json")
    assert all(TIER + "1" not in each["metadata"]["labels"] for each in json.loads(answer)["items"])
    assert gputopo("nodes", "-n", "8", stdin=answer).split() == [f"gpu{i:02}" for i in range(9, 17)]
