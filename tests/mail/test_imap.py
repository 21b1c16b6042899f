"""IMAP: TLS, signing in, IDLE, and leaving mail as it is."""

import asyncio
import socket
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from rota.egress import Egress
from rota.inboxes import lookup, opening
from rota.inboxes.imap import session
from rota.inboxes.inbox import InboxError
from rota_cli.embedded.ports import free_port
from tests.support.dovecot import PASSWORD, Dovecot, Mailbox, letter
from tests.support.sink import Reply
from tests.support.waiting import PATIENCE_SECONDS

ARRIVED = [("A question", "accepted")]


def self_signed(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path = folder / "both.pem"
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return path


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """A server with STARTTLS on its port, TLS on `tls_port`, and XOAUTH2."""
    pem, port = self_signed(tmp_path_factory.mktemp("tls")), free_port()
    config = f"ssl = yes\nssl_cert = <{pem}\nssl_key = <{pem}\nauth_mechanisms = plain xoauth2\n"
    config += "imap_idle_notify_interval = 1 secs\n"
    config += f"service imap-login {{\n inet_listener imaps {{\n port = {port}\n }}\n}}"
    with Dovecot(config) as server:
        server.pem, server.tls_port = pem, port
        yield server


async def checked(desk, mailbox, **fields):
    return await lookup.check(desk.db, desk.egress, await desk.connect(mailbox, **fields))


async def test_mail_is_left_unread_and_in_place(desk, mailbox):
    await desk.world.limit(mail_bytes=2000)
    await desk.connect(mailbox)
    routine = await desk.routine()
    mailbox.deliver(letter(), letter("Over the limit. " * 200))
    await desk.check()

    assert await desk.verdicts(routine) == ARRIVED * 2
    with mailbox.client() as client:
        client.select_folder("INBOX", readonly=True)
        assert client.get_flags([1, 2]) == {1: (b"\\Recent",), 2: (b"\\Recent",)}


@pytest.mark.parametrize("security", ["tls", "starttls"])
async def test_the_certificate_and_its_name_are_verified(desk, secure, security, monkeypatch):
    mailbox = Mailbox(secure)
    fields = {"security": security, "port": secure.tls_port if security == "tls" else secure.port}
    with pytest.raises(InboxError, match="not trusted"):
        await checked(desk, mailbox, name="a", host="localhost", **fields)
    assert "can read" in await checked(desk, mailbox, name="b", verify_tls=False, **fields)

    monkeypatch.setattr(
        session, "tls_context", lambda _: ssl.create_default_context(cafile=secure.pem)
    )
    assert "can read" in await checked(desk, mailbox, name="c", host="localhost", **fields)
    with pytest.raises(InboxError, match="mismatch"):
        await checked(desk, mailbox, name="d", **fields)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"password": "wrông\r\n"}, "refused the user name or password"),
        ({"folder": "Büro"}, "cannot open the folder Büro"),
        ({"security": "starttls"}, "does not offer STARTTLS"),
        ({"security": "tls"}, "does not speak TLS"),
    ],
)
async def test_a_fault_in_the_set_up_is_named(desk, mailbox, fields, said):
    with pytest.raises(InboxError, match=said) as caught:
        await checked(desk, mailbox, **fields)
    assert caught.value.lasting


async def test_a_private_address_needs_the_operators_leave(desk, mailbox):
    with pytest.raises(InboxError, match="ROTA_EGRESS_ALLOW"):
        await lookup.check(desk.db, Egress(), await desk.connect(mailbox))


async def test_xoauth2_signs_in_with_a_fresh_token(desk, secure, gmail):
    fields = {"password": None, "oauth_provider": "google", "refresh_token": "any"}
    gmail.script(*(Reply(200, {"access_token": each}) for each in (PASSWORD, "stale")))
    assert "can read" in await checked(desk, Mailbox(secure), name="a", **fields)
    with pytest.raises(InboxError, match="refused the access token"):
        await checked(desk, Mailbox(secure), name="b", **fields)


async def test_a_wrong_password_alerts_once_and_mending_it_loses_nothing(desk, mailbox):
    await desk.connect(mailbox, password="wrong-password")
    routine = await desk.routine()
    mailbox.deliver(letter())
    assert [await desk.check() for _ in range(3)] == [1, 2, 4]
    request = await desk.world.one("notice_requests", cause="connection")
    assert "wrong-password" not in request.detail["message"]

    await desk.edit(password=mailbox.password)
    await desk.check()
    assert await desk.verdicts(routine) == ARRIVED


@pytest.mark.parametrize("is_early", [True, False], ids=["before IDLE", "during IDLE"])
async def test_idle_tells_of_new_mail(desk, secure, is_early):
    mailbox = Mailbox(secure)
    connection = await desk.connect(mailbox, security="tls", port=secure.tls_port, verify_tls=False)
    async with opening.opened(desk.db, desk.egress, connection) as inbox:
        cursor = (await inbox.changes(None, datetime.now(UTC))).cursor
        if is_early:
            mailbox.deliver(letter())
        waiting = asyncio.create_task(inbox.wait(asyncio.Event()))
        if not is_early:
            assert not (await asyncio.wait([waiting], timeout=1.2))[0], "Woken by a keep-alive."
            mailbox.deliver(letter())
        await asyncio.wait_for(waiting, PATIENCE_SECONDS)
        assert len((await inbox.changes(cursor, datetime.now(UTC))).refs) == 1


async def test_idle_ends_when_the_server_hangs_up(desk, mailbox):
    async with opening.opened(desk.db, desk.egress, await desk.connect(mailbox)) as inbox:
        await inbox.latest(1)
        waiting = asyncio.create_task(inbox.wait(asyncio.Event()))
        await asyncio.wait([waiting], timeout=0.2)
        inbox._session.client.socket().shutdown(socket.SHUT_WR)
        await asyncio.wait_for(waiting, PATIENCE_SECONDS)
        assert await inbox.latest(1) == []


async def test_a_dropped_connection_is_no_fault(desk, mailbox):
    await desk.connect(mailbox)
    routine = await desk.routine()
    await desk.check()
    desk.watch._inbox._session.client.hang_up()
    mailbox.deliver(letter())
    await desk.check()
    assert await desk.verdicts(routine) == ARRIVED


async def test_an_old_server_that_refuses_idle_is_read_and_not_hammered(desk, mailbox):
    heard = []
    answers = {
        b"CAPABILITY": b"* CAPABILITY IMAP4rev1 IDLE\r\n",
        b"EXAMINE": b"* 0 EXISTS\r\n* OK [UIDVALIDITY 1] No UIDNEXT\r\n",
        b"UID": b"* SEARCH\r\n",
    }

    async def serve(reader, writer):
        writer.write(b"* OK Ready\r\n")
        async for line in reader:
            tag, command = line.split()[:2]
            heard.append(line.removeprefix(tag).strip())
            verdict = b" NO Never\r\n" if command == b"IDLE" else b" OK Done\r\n"
            writer.write(answers.get(command, b"") + tag + verdict)
        writer.close()

    async with await asyncio.start_server(serve, mailbox.host) as server:
        port = server.sockets[0].getsockname()[1]
        connection = await desk.connect(mailbox, port=port, username="SHOP\\ann lee")
        async with opening.opened(desk.db, desk.egress, connection) as inbox:
            for _ in range(50):
                await inbox.changes(None, datetime.now(UTC))
                waiting = asyncio.create_task(inbox.wait(asyncio.Event()))
                if not (await asyncio.wait([waiting], timeout=1))[0]:
                    break
            assert waiting.cancel()

    assert b'LOGIN "SHOP\\\\ann lee" "mailbox-password"' in heard
