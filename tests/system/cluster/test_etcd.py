"""Reaching etcd: the store contract, failover, TLS, passwords and a full quota."""
import socket

from etcd import Etcd
from load import Load
from programs import BUILD, eventually, free_port, run


def test_memory_file_and_etcd_stores_keep_one_contract(etcd):
    result = run(BUILD / "tests/store_tests", "--gtest_filter=-*/zookeeper",
                 env={"SNOWGUN_TEST_ETCD": etcd.urls[0]})
    assert "[  PASSED  ]" in result.stdout and "SKIPPED" not in result.stdout


def test_passes_over_endpoints_that_refuse_or_hang(etcd, serve):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        urls = [f"http://127.0.0.1:{port}" for port in (free_port(), silent.getsockname()[1])]
        assert serve(etcd.store(urls=urls + etcd.urls)).take() > 0


def make_certificates(folder):
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
           "-nodes", "-days", "2"]
    run(*new, "-subj", "/O=ca", "-keyout", "ca.key", "-out", "ca.pem", cwd=folder)
    run(*new, "-subj", "/O=host", "-keyout", "host.key", "-out", "host.pem", "-CA", "ca.pem",
        "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1", cwd=folder)
    return folder / "ca.pem", folder / "host.pem", folder / "host.key"


def test_tls_checks_both_ends(stack, folder, serve, make):
    ca, cert, key = make_certificates(folder)
    etcd = Etcd(stack, folder, scheme="https",
                flags=[f"--cert-file={cert}", f"--key-file={key}", f"--trusted-ca-file={ca}",
                       "--client-cert-auth"],
                ctl_flags=[f"--cacert={ca}", f"--cert={cert}", f"--key={key}"]).start()
    trust, identity = f'ca_file = "{ca}"\n', f'cert_file = "{cert}"\nkey_file = "{key}"\n'
    assert serve(etcd.store() + trust + identity).take() > 0
    for half in (trust, identity):
        daemon = make(etcd.store() + half, init=False).start("/healthz")
        assert daemon.peer().ask().status == "no_lease" and "etcd at" in daemon.get("/readyz")[1]


def test_passwords_work_past_the_life_of_a_token(stack, folder, serve, make):
    run("openssl", "genrsa", "-traditional", "-out", folder / "jwt.key", "2048")
    etcd = Etcd(stack, folder, flags=[
        "--bcrypt-cost=4", f"--auth-token=jwt,priv-key={folder}/jwt.key,sign-method=RS256,ttl=1s"])
    etcd.start()
    for command in ["user add root:root", "user add ids:s3cret", "role add ids",
                    "role grant-permission ids --prefix readwrite snowgun/",
                    "user grant-role ids ids", "auth enable"]:
        etcd.ctl(*command.split())
    (folder / "right").write_bytes(b"s3cret\r\n")
    (folder / "wrong").write_text("guess")
    config = etcd.store("3s") + f'user = "ids"\npassword_file = "{folder}/'
    daemon = serve(config + 'right"')
    with Load([daemon]) as load:
        load.outlast_leases(2)  # the second takes a renewal after the first token's end
    assert load.grants(daemon) and not load.refused
    assert "s3cret" not in daemon.log() + daemon.get("/status")[1]
    wrong = make(config + 'wrong"', init=False).start("/healthz")
    assert "authentication failed" in wrong.get("/readyz")[1]


def test_a_full_quota_raises_its_own_alert(stack, folder, serve):
    etcd = Etcd(stack, folder, flags=["--quota-backend-bytes=1000000"]).start()
    daemon = serve(etcd.store(max_outage="1s"))
    eventually(lambda: etcd.ctl("put", "filler", input="x" * 400_000, status=None).returncode)
    eventually(lambda: "SnowgunStoreOutOfSpace" in daemon.alerts())
    daemon.answers("no_lease")
