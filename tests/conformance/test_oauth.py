"""`troth check --oauth`, against the TypeScript SDK's OAuth in front of the second implementation."""

import json
import os
import signal
import socketserver
import subprocess
import sys
import threading
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.conformance.oauth import BROWSER, ROBOT, gateway, launching
from tests.conformance.second import running
from tests.support.lengths import thorough
from tests.support.processes import PATIENCE, TROTH, serving, troth
from tests.support.tls import make_certificate
from troth.conformance.client.oauth import authorization
from troth.conformance.client.oauth.browser import open_in_browser

BRIEF = ("--oauth", "--allow-writes", "--only", "idempotency/replay")
KILLS = ("--oauth", "--allow-writes", "--only", "durability/killed-in-mid-write")
RACES = ("--oauth", "--allow-writes", "--only", "concurrency/one-winner")


@pytest.fixture(scope="module")
def server():
    with running() as url:
        yield url


def assert_stopped(done, words):
    assert done.returncode == 2
    assert words in done.stderr.splitlines()[-1]
    assert "fail" not in done.statuses.values()


@pytest.mark.thorough
@pytest.mark.parametrize("who", [BROWSER, ROBOT], ids=["browser", "robot"])
def test_a_whole_run_passes_with_tokens_that_last_a_second(check, server, who):
    with gateway(server, seconds=1, calls=100) as front:
        done, seen = check(*front.urls, "--oauth", "--allow-writes", env=who), front.seen
    assert done.returncode == 0, done.stdout
    assert done.statuses == check(server, "--allow-writes").statuses
    assert (seen["renewals"] > 10, seen["reuses"]) == (True, 0)


def test_racing_calls_to_two_replicas_share_one_sign_in_and_each_renewal(check, server):
    # A token lasts for fewer calls than there are racers, so that every race meets a refusal.
    with gateway(server, server, calls=3, refreshMs=5) as front:
        done, seen = check(*front.urls, *RACES, "--header", "X-Gateway-Key: open-sesame", env=BROWSER), front.seen

    assert (done.returncode, done.statuses) == (0, {"concurrency/one-winner": "pass"})
    assert (seen["signIns"], seen["reuses"]) == (1, 0)
    assert seen["refusals"] > seen["renewals"] > 0
    assert (seen["keyed"], seen["unkeyed"]) == (["server"], ["issuer"])
    assert f"\n{front.issuer}/authorize?" in done.stderr
    assert " --oauth " in done.report["command"]


def test_a_client_with_credentials_needs_no_browser(check, server):
    with gateway(server, calls=3) as front:
        wrong = check(*front.urls, *BRIEF, env=ROBOT | {"TROTH_OAUTH_CLIENT_SECRET": "guessed"})
        done, seen = check(*front.urls, *BRIEF, env=ROBOT | {"TROTH_OAUTH_ISSUER": front.issuer}), front.seen
        without = check(*front.urls, "--read-only")

    assert (done.returncode, done.stderr, seen["signIns"]) == (0, "", 0)
    assert seen["renewals"] > 0
    assert_stopped(wrong, "invalid_client")
    assert_stopped(without, "sign in with troth check --oauth")


def test_a_revoked_grant_ends_the_run_without_a_finding_or_a_second_sign_in(check, server):
    with gateway(server, revokeAfter=20) as front:
        assert_stopped(check(*front.urls, *RACES, env=BROWSER), "The grant was revoked")
        assert front.seen["signIns"] == 1


@pytest.mark.thorough
def test_a_launched_server_gets_a_new_token_after_each_kill(check):
    done = check(*launching(), *KILLS, env=ROBOT)
    assert (done.returncode, set(done.statuses.values())) == (0, {"pass"})


@pytest.mark.thorough
def test_access_that_ends_with_a_kill_is_not_taken_for_a_broken_store(check, tmp_path):
    assert_stopped(check(*launching(pidFile=tmp_path / "pid"), *KILLS, env=ROBOT), "invalid_client")


@pytest.mark.thorough
def test_nor_is_a_given_token_that_ends_with_one(check, tmp_path):
    flags = (*launching(pidFile=tmp_path / "pid"), *KILLS[1:], "--token-env", "TOKEN")
    assert_stopped(check(*flags, env={"TOKEN": "lasting"}), "During durability/killed-in-mid-write")


@pytest.mark.thorough
def test_a_write_that_a_renewal_holds_up_is_not_missed_by_a_wait(check, tmp_path):
    flags = ("--oauth", "--allow-writes", "--contract", "rooms", "--only", "delivery/wakes", "--timeout", 3)
    with (
        serving(tmp_path / "troth.db", "--contract", "rooms") as served,
        gateway(served.mcp_url, waitEndsToken=True, refreshMs=1500) as front,
    ):
        done = check(*front.urls, *flags, env=BROWSER)
    assert done.statuses == {"delivery/wakes": "skip"}
    assert "renewed" in done.report["checks"][0]["message"]


def test_secrets_that_the_server_echoes_reach_no_report(check, server, tmp_path):
    reports = [word for kind in ("junit", "html", "markdown") for word in (f"--{kind}", tmp_path / kind)]
    with gateway(server, echoes=True, calls=2) as front:
        done = check(*front.urls, *BRIEF, "--only", "state", *reports, env=BROWSER)
        secrets = front.seen["secrets"]

    assert done.returncode == 1
    assert len(secrets) > 6
    for text in (done.stdout + done.stderr, *(each.read_text() for each in tmp_path.iterdir())):
        assert "Bearer ***" in text
        assert [each for each in secrets if each[:12] in text] == []


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"consent": "deny"}, "Access was denied"),
        thorough({"registers": False}, "Give the id of one in TROTH_OAUTH_CLIENT_ID"),
        thorough({"acceptsTokens": False}, "it refuses even new tokens"),
        thorough({"refreshes": False, "calls": 4}, "came with no refresh token"),
        thorough({"outages": 99, "calls": 4}, "could not be renewed"),
        thorough({"metadata": {"authorization_endpoint": "file:///authorize"}}, "Expected an http or https URL"),
        thorough({"metadata": {"issuer": "\x1b[2J"}}, "has a different issuer"),
        thorough({"metadata": {"code_challenge_methods_supported": []}}, "does not advertise PKCE with S256."),
    ],
)
def test_what_stops_a_sign_in_is_named(check, server, settings, words):
    with gateway(server, **settings) as front:
        assert_stopped(done := check(*front.urls, *BRIEF, "--timeout", 2, env=BROWSER), words)
    assert "\x1b" not in done.stderr
    assert "ServerSettings" not in done.stderr


@pytest.mark.thorough
def test_a_scope_that_is_missing_is_named(check, server):
    with gateway(server) as front:
        done = check(*front.urls, *BRIEF, env=BROWSER | {"TROTH_OAUTH_SCOPE": "look"})
    assert_stopped(done, "it needs the scope tools")


@pytest.mark.thorough
def test_a_client_may_be_registered_beforehand(check, server):
    with gateway(server, registers=False, calls=4) as front:
        assert check(*front.urls, *BRIEF, env=BROWSER | {"TROTH_OAUTH_CLIENT_ID": "by-hand"}).returncode == 0


@pytest.mark.thorough
def test_a_slow_user_and_a_brief_outage_cost_no_time_out(check, server):
    with gateway(server, consentMs=2500, outages=1, calls=4) as front:
        assert check(*front.urls, *BRIEF, "--timeout", 2, env=BROWSER).returncode == 0
        assert front.seen["renewals"] > 0


@pytest.mark.thorough
def test_a_token_is_renewed_before_it_is_refused(check, server):
    with gateway(server, seconds=2) as front:
        done, seen = (
            check(*front.urls, "--oauth", "--allow-writes", "--gentle", "--only", "revision", env=BROWSER),
            front.seen,
        )
    assert (done.returncode, seen["refusals"]) == (0, 0)
    assert seen["renewals"] > 1


@pytest.mark.thorough
def test_the_browser_prints_nothing_into_a_report(server):
    with gateway(server) as front:
        done = troth("check", *front.urls, *BRIEF, "--json", "-", env=BROWSER)
    assert json.loads(done.stdout)["exitCode"] == 0


@pytest.mark.thorough
def test_the_wait_for_the_user_ends_by_itself(check, server, monkeypatch):
    monkeypatch.setattr(authorization, "BROWSER_SECONDS", 0.3)
    with gateway(server) as front:
        assert_stopped(check(*front.urls, *BRIEF, env={"BROWSER": "true"}), "Nobody signed in within")


@pytest.mark.thorough
def test_ctrl_c_ends_the_wait_for_the_user(server):
    with gateway(server) as front:
        command, env = [*TROTH, "check", *front.urls, *BRIEF], os.environ | {"BROWSER": "true"}
        with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
            assert "within 5 minutes" in process.stderr.readline()
            [callback] = parse_qs(urlsplit(process.stderr.readline()).query)["redirect_uri"]
            process.send_signal(signal.SIGINT)
            assert (process.wait(PATIENCE), process.stderr.read()) == (2, "Error: Interrupted.\n")
    assert urlsplit(callback).hostname == "127.0.0.1"


@pytest.mark.parametrize(
    ("flags", "env", "words"),
    [
        (("--stdio", "true"), {}, "--oauth goes with a URL"),
        (("URL", "--token-env", "KEY"), {"KEY": "abcd"}, "--oauth or --token-env"),
        (("URL", "--header", "authorization: Bearer abcd"), {}, "its own Authorization header"),
        (("URL",), {"TROTH_OAUTH_CLIENT_SECRET": "abcd"}, "needs TROTH_OAUTH_CLIENT_ID"),
        (("URL",), ROBOT | {"TROTH_OAUTH_CLIENT_SECRET": ""}, "is empty"),
        (("URL",), {"TROTH_OAUTH_ISSUER": "auth"}, "TROTH_OAUTH_ISSUER must be"),
        (("URL",), {}, "did not ask for authorization"),
    ],
)
def test_a_sign_in_that_makes_no_sense_is_refused(check, server, flags, env, words):
    assert_stopped(check(*(server if each == "URL" else each for each in flags), *BRIEF, env=env), words)


def test_only_a_web_address_is_opened():
    with pytest.raises(ValueError, match="http or https"):
        open_in_browser("file:///authorize")


def test_a_run_without_the_flag_does_not_import_the_sdk():
    script = "import sys, troth.cli.checking; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-P", "-c", script], timeout=PATIENCE, check=False).returncode == 0


@pytest.mark.thorough
def test_a_private_ca_is_trusted_as_for_any_call(check, server, tmp_path):
    make_certificate(pem := tmp_path / "own.pem")
    with gateway(server, tls=pem, calls=4) as front:
        assert_stopped(check(*front.urls, *BRIEF, env=BROWSER, own_process=True), "SSL_CERT_FILE")
        assert check(*front.urls, *BRIEF, env=BROWSER | {"SSL_CERT_FILE": str(pem)}, own_process=True).returncode == 0


def test_a_sign_in_goes_through_the_proxy(check):
    asked = []

    class Refusing(socketserver.StreamRequestHandler):
        def handle(self):
            asked.append(self.rfile.readline())
            self.wfile.write(b"HTTP/1.1 407 Who?\r\nContent-Length: 0\r\n\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Refusing) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        port = proxy.server_address[1]
        env = ROBOT | {"https_proxy": f"http://127.0.0.1:{port}", "no_proxy": "127.0.0.1"}
        assert_stopped(check(f"https://127.0.0.2:{port}/mcp", *BRIEF, env=env), "the proxy answered HTTP 407")
    assert asked == [f"CONNECT 127.0.0.2:{port} HTTP/1.1\r\n".encode()]
