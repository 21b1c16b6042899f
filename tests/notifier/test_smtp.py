import ssl
import subprocess
from email import message_from_bytes, policy
from ipaddress import ip_network

import pytest
from aiosmtpd.smtp import AuthResult

from rota import smtp as mail
from rota.egress import Egress
from rota.tools import CredentialRefused, InDoubt
from tests.support.smtp import SmtpServer

LOOPBACK = Egress([ip_network("127.0.0.0/8")])


def letter(**parts):
    usual = {"sender": "rota@example.com", "to": "kim@example.org", "subject": "Hi", "text": "Hi"}
    return mail.compose(**usual | {"seed": "1", "hops": 1} | parts)


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    pem = tmp_path_factory.mktemp("tls") / "server.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=mail.test"
    subprocess.run([*command.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    return context


@pytest.mark.parametrize(
    "evil", ["a\r\nBcc: x@example.org", "=?utf-8?q?a=0D=0ABcc:_x@example.org?="]
)
def test_no_text_can_add_a_header(evil):
    made = letter(subject=evil, headers={"In-Reply-To": evil})
    assert message_from_bytes(made.as_bytes(), policy=policy.default)["Bcc"] is None


@pytest.mark.parametrize(
    "to", ["", "kim", "a@x.org, b@x.org", "a@x.org\nBcc: b@x.org", "a@x <b@x>"]
)
def test_only_one_address_is_an_address(to):
    with pytest.raises(mail.Refused):
        mail.address(to)


def test_the_seed_decides_the_message_id():
    first, again, other = (letter(seed=seed)["Message-ID"] for seed in "aab")
    assert first == again != other


@pytest.mark.parametrize("egress", [None, LOOPBACK])
@pytest.mark.parametrize(
    ("scheme", "option"), [("smtps", "ssl_context"), ("smtp+starttls", "tls_context")]
)
async def test_tls_is_verified_unless_that_is_turned_off(tls, scheme, option, egress):
    with SmtpServer(**{option: tls}) as server:
        url = server.url.replace("smtp", scheme)
        with pytest.raises(mail.Unreachable, match="certificate"):
            await mail.send(url, letter(), egress=egress)
        await mail.send(url, letter(), egress=egress, verify_tls=False)
        assert len(server.mails) == 1


async def test_starttls_never_falls_back_to_plain_text(smtp):
    assert "STARTTLS" in await mail.fault(smtp.url.replace("smtp", "smtp+starttls"))


async def test_a_wrong_password_is_told_apart(tls):
    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == b"p@ss", handled=False)

    with SmtpServer(tls_context=tls, authenticator=check) as server:
        await mail.send(server.url.replace("//", "//u:p%40ss@"), letter(), verify_tls=False)
        with pytest.raises(CredentialRefused):
            await mail.send(server.url.replace("//", "//u:no@"), letter(), verify_tls=False)
        assert len(server.mails) == 1


async def test_errors_say_whether_the_mail_went(smtp):
    smtp.refusals += ["451 Later", "550 Never"]
    for error in (mail.Deferred, mail.Refused):
        with pytest.raises(error):
            await mail.send(smtp.url, letter())
    with pytest.raises(mail.Unreachable):
        await mail.send(smtp.url, letter(), egress=Egress())
    assert smtp.mails == []

    class HangsUp(SmtpServer):
        async def handle_DATA(self, server, session, envelope):
            server.transport.abort()
            return "250 Unheard"

    with HangsUp() as server, pytest.raises(InDoubt):
        await mail.send(server.url, letter())
