"""Signing in to a stack's console."""

import re

import httpx
import psycopg

from rota.secrets import hashed, new_token
from tests.support.waiting import PATIENCE_SECONDS, eventually


class Visitor(httpx.Client):
    """A browser without scripts."""

    def __init__(self, stack):
        options = {"timeout": PATIENCE_SECONDS, "trust_env": False, "verify": False}
        super().__init__(base_url=stack.info["api_url"], headers={"Accept": "text/html"}, **options)
        self.stack = stack

    def ask_for_link(self, email, **form):
        before = len(links_to(self.stack, email))
        assert self.post("/sign-in", data={"email": email, **form}).status_code == 200
        return eventually(lambda: links_to(self.stack, email)[before:], "a sign-in link")[0]

    def sign_in(self, client):
        assert self.post(printed_link(self.stack, client)).status_code == 303
        return self

    @property
    def csrf(self):
        token = re.search(r'name="csrf" content="(\w+)"', self.get("/more").text)[1]
        return {"X-CSRF-Token": token}

    @property
    def is_signed_in(self):
        return self.get("/routines").status_code == 200


def links_to(stack, email):
    mails = stack.smtp.find("/sign-in/link/", to=email.strip().lower())
    return [re.search(r"http\S+/sign-in/link/[\w-]+", mail.text)[0] for mail in mails]


def printed_link(stack, client, lasts="15 minutes"):
    """As `rota sign-in` prints one for that client's member, without the wait for a process."""
    token = new_token()
    with psycopg.connect(stack.info["database_url"]) as database:
        database.execute(
            "INSERT INTO sign_in_links VALUES (%s, %s, now() + %s::interval)",
            (hashed(token), client.get("/v1/me")["id"], lasts),
        )
    return f"{stack.info['api_url']}/sign-in/link/{token}"
