"""An email routine as its member meets it, through the API of a whole `rota up`."""

from tests.support.dovecot import letter
from tests.support.waiting import eventually


def watching(account, connection, **start):
    return account.routine(start={"kind": "email", "connection_id": connection["id"], **start})


def test_a_member_tests_runs_and_replays_mail(account, mailbox):
    connection = account.connection(mailbox.connection())
    assert account.post(f"/v1/connections/{connection['id']}/test")["ok"]
    routine = watching(account, connection, subject_words="refund")
    mailbox.deliver(letter("The teapot", "Refund"), letter("The kettle", "Exchange"))

    def both():
        found = account.items("/v1/triggers", routine_id=routine["id"])
        return len(found) == 2 and found

    filtered, accepted = eventually(both, "two triggers")
    assert "The teapot" in account.run_of(accepted["id"], "succeeded")["result"]
    assert account.get(f"/v1/routines/{routine['id']}")["last_checked_at"]
    assert "The teapot" in account.run_of(account.run_now(routine), "succeeded")["result"]
    replay = account.post(f"/v1/triggers/{filtered['id']}/replay")
    assert "The kettle" in account.run_of(replay["id"], "succeeded")["result"]


def test_the_owner_of_a_broken_inbox_is_told(stack, account, mailbox):
    connection = account.connection(mailbox.connection(password="not-the-password"))
    routine = watching(account, connection)

    stack.smtp.received("refused the user name or password", to=account.email)
    assert "refused" in account.get(f"/v1/routines/{routine['id']}")["inbox_problem"]
    assert not account.post(f"/v1/connections/{connection['id']}/test")["ok"]
