"""Local stand-ins for Gmail and Microsoft Graph, which follow their documentation.

Pages hold two entries, so that every listing is paged.
"""

import base64
import hashlib
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

from tests.support.sink import Reply, Sink

ADDRESS = "support@example.com"
PAGE = 2


@dataclass
class Stored:
    id: str
    raw: bytes
    arrived: datetime
    labels: list = field(default_factory=lambda: ["INBOX"])


class Provider(Sink):
    """One mailbox, and the token endpoint in front of it."""

    rotates = False

    def __init__(self):
        super().__init__(self._route)
        self.mails, self.log, self.sent = {}, [], []
        self.refresh_tokens, self.access_tokens = ["first-refresh-token"], set()
        self.codes, self.broken = {}, set()
        self.oldest_cursor = 0
        self.send_answer = None

    def connection(self):
        token = self.refresh_tokens[-1]
        return {"kind": self.kind, "name": "support", "refresh_token": token, "address": ADDRESS}

    def deliver(self, *messages, arrived=None):
        for message in messages:
            name = self._new_id()
            self.mails[name] = Stored(name, bytes(message), arrived or datetime.now(UTC))
            self.log.append(name)

    def expire_cursors(self):
        self.log.append(None)
        self.oldest_cursor = len(self.log)

    def revoke(self):
        self.refresh_tokens, self.access_tokens = [], set()

    def consent(self, authorization_url):
        """Say yes on the provider's page, and return the code."""
        query = parse_qs(urlsplit(authorization_url).query)
        code = secrets.token_hex(8)
        self.codes[code] = (query["code_challenge"][0], query["redirect_uri"][0])
        return code

    def _route(self, request):
        url = urlsplit(request.path)
        if url.path.endswith("/token"):
            return self._token({k: v[0] for k, v in parse_qs(request.body.decode()).items()})
        if request.headers.get("authorization", "").split()[-1] not in self.access_tokens:
            return self.error(401, "InvalidAuthenticationToken")
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        path = [unquote(step) for step in url.path.removeprefix(self.root).split("/")]
        if self.broken & set(path):
            return self.error(500, "backendError")
        return self.api(request, path, query)

    def _token(self, form):
        if form["client_secret"] != "client-secret":
            return Reply(401, {"error": "invalid_client"})
        if is_new := form["grant_type"] == "authorization_code":
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            challenge = base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
            granted = self.codes.pop(form["code"], None) == (challenge, form["redirect_uri"])
        else:
            granted = form["refresh_token"] in self.refresh_tokens
        if not granted:
            return Reply(400, {"error": "invalid_grant"})
        answer = {"access_token": secrets.token_hex(8), "expires_in": 3599}
        self.access_tokens.add(answer["access_token"])
        if is_new or self.rotates:
            answer["refresh_token"] = secrets.token_hex(8)
            self.refresh_tokens.append(answer["refresh_token"])
        return Reply(200, answer)

    def _newest_first(self, since=0):
        found = [each for each in self.mails.values() if each.arrived.timestamp() >= since]
        return sorted(found, key=lambda each: each.arrived, reverse=True)


class Gmail(Provider):
    kind, root = "gmail", "/gmail/v1/users/me/"

    def settings(self):
        client = {"google_client_id": "client", "google_client_secret": "client-secret"}
        return client | {"google_api_url": self.url, "google_token_url": f"{self.url}/token"}

    def error(self, status, reason):
        return Reply(status, {"error": {"code": status, "errors": [{"reason": reason}]}})

    def throttle(self):
        self.script(self.error(403, "userRateLimitExceeded"))

    def _new_id(self):
        return secrets.token_hex(8)

    def api(self, request, path, query):
        now = {"historyId": str(len(self.log))}
        match path:
            case ["profile"]:
                return Reply(200, {"emailAddress": ADDRESS, **now})
            case ["history"] if int(query["startHistoryId"]) >= self.oldest_cursor:
                added = self.log[int(query["startHistoryId"]) :]
                records = [{"messagesAdded": [{"message": {"id": name}}]} for name in added]
                return Reply(200, self._page("history", records, query) | now)
            case ["messages"]:
                operator, _, value = query.get("q", "after:0").partition(":")
                found = self._newest_first(int(value) if operator == "after" else 0)
                if operator == "rfc822msgid":
                    found = [each for each in found if value.encode() in each.raw]
                return Reply(200, self._page("messages", [{"id": m.id} for m in found], query))
            case ["messages", "send"]:
                body = request.json()
                self.sent.append((base64.urlsafe_b64decode(body["raw"]), body.get("threadId")))
                return self.send_answer or Reply(200, {"id": self._new_id()})
            case ["messages", name] if mail := self.mails.get(name):
                answer = {"id": name, "threadId": f"thread-{name}", "labelIds": mail.labels}
                answer["internalDate"] = str(int(mail.arrived.timestamp() * 1000))
                if query["format"] == "raw":
                    answer["raw"] = base64.urlsafe_b64encode(mail.raw).rstrip(b"=").decode()
                return Reply(200, answer)
        return self.error(404, "notFound")

    def _page(self, name, entries, query):
        start = int(query.get("pageToken", 0))
        page = {name: entries[start : start + PAGE]} if entries else {}
        return page | ({"nextPageToken": str(start + PAGE)} if entries[start + PAGE :] else {})


class Graph(Provider):
    kind, root, rotates = "outlook", "/v1.0/", True
    delta_limit = 5000

    def settings(self):
        client = {"microsoft_client_id": "client", "microsoft_client_secret": "client-secret"}
        return client | {"microsoft_api_url": self.url, "microsoft_login_url": self.url}

    def error(self, status, code, **headers):
        return Reply(status, {"error": {"code": code, "message": "…"}}, headers)

    def throttle(self):
        self.script(self.error(429, "ApplicationThrottled", **{"Retry-After": "2"}))

    def _new_id(self):
        return f"AAk/{secrets.token_hex(8)}+=="

    def api(self, request, path, query):
        if request.method == "GET" and "ImmutableId" not in request.headers.get("prefer", ""):
            return self.error(400, "ErrorInvalidIdMalformed")
        match path:
            case ["me"]:
                return Reply(200, {"mail": None, "userPrincipalName": ADDRESS})
            case ["me", "mailFolders", "inbox", "messages", "delta"]:
                return self._delta(request, query)
            case ["me", "mailFolders", "inbox", "messages"] | ["me", "messages"]:
                entries = [self._entry(mail.id) for mail in self._filtered(query)]
                order = -1 if query.get("$orderby") == "receivedDateTime" else 1
                return Reply(200, self._page(request, entries[::order], query))
            case ["me", "sendMail"]:
                self.sent.append((base64.b64decode(request.body), None))
                return self.send_answer or Reply(202)
            case ["me", "messages", name] if name in self.mails:
                return Reply(200, self._entry(name))
            case ["me", "messages", name, "$value"] if name in self.mails:
                return Reply(200, self.mails[name].raw)
        return self.error(404, "ErrorItemNotFound")

    def _delta(self, request, query):
        query = {"upto": len(self.log)} | query
        if "$deltatoken" not in query:
            names = [mail.id for mail in self._filtered(query)][: self.delta_limit]
        elif int(query["$deltatoken"]) >= self.oldest_cursor:
            names = self.log[int(query["$deltatoken"]) : int(query["upto"])][::-1]
        else:
            return self.error(410, "SyncStateNotFound")
        page = self._page(request, [self._entry(name) for name in names], query)
        if "@odata.nextLink" not in page:
            page["@odata.deltaLink"] = self._link(request, {"$deltatoken": query["upto"]})
        return Reply(200, page)

    def _filtered(self, query):
        _, operator, value = query.get("$filter", "_ ge 2000-01-01T00:00:00Z").split()
        if operator == "eq":
            return [m for m in self._newest_first() if value.strip("'").encode() in m.raw]
        return self._newest_first(datetime.fromisoformat(value).timestamp())

    def _entry(self, name):
        if name not in self.mails:
            return {"id": name, "@removed": {"reason": "deleted"}}
        return {"id": name, "receivedDateTime": f"{self.mails[name].arrived:%Y-%m-%dT%H:%M:%SZ}"}

    def _page(self, request, entries, query):
        start = int(query.get("$skip", 0))
        page = {"value": entries[start : start + PAGE]}
        if entries[start + PAGE :]:
            page["@odata.nextLink"] = self._link(request, query | {"$skip": start + PAGE})
        return page

    def _link(self, request, query):
        return f"{self.url}{urlsplit(request.path).path}?{urlencode(query)}"
