"""Conversations: their messages, the cards among them, and what the agent is doing."""

from collections.abc import Mapping
from typing import Any

from rota import tables
from rota.runs import UNFINISHED
from rota_api import agents, approvals, conversations, messages, runs
from rota_api.console import choices
from rota_api.console.pages import Context, Routes
from rota_api.console.visits import Visit
from rota_api.views import Page, Paging

routes = Routes()

_runs = tables.runs.c


@routes.page("/conversations", "conversations/list.html")
async def listed(visit: Visit) -> Context:
    shape = conversations.ConversationQuery
    direct = await visit.every(conversations.listed, shape, kind="direct")
    of_routines = visit.filters(shape, kind="routine")
    return {
        "agents": (await choices.all_agents(visit)).values(),
        "direct": {each.agent_id: each.id for each in direct},
        "channels": await choices.all_channels(visit),
        "of_routines": await conversations.listed(visit.tx, visit.caller, of_routines),
    }


@routes.page("/conversations/{conversation_id}", "conversations/thread.html")
async def thread(visit: Visit, conversation_id: str) -> Context:
    tx, caller = visit.tx, visit.caller
    conversation = await conversations.read(tx, caller, conversation_id)
    page = await messages.listed(tx, caller, conversation_id, visit.filters(Paging))
    cards, known = await _cards(visit, conversation_id, page), await choices.all_agents(visit)
    posting = runs.visible(caller).where(_runs.id.in_({each.run_id for each in page.items}))
    columns = (posting.selected_columns[c] for c in ("id", "model", "routine_name", "owner_id"))
    items: list[Any] = [*reversed(page.items), *cards]
    return {
        "conversation": conversation,
        "agents": known,
        "thread": sorted(items, key=lambda item: item.created_at),
        "older": page.next_cursor,
        "runs": {row.id: row for row in await tx.rows(posting.with_only_columns(*columns))},
        "places": await choices.places(visit, cards),
        "busy": await _busy(visit, conversation, known),
    }


async def _cards(
    visit: Visit, conversation_id: str, page: Page[messages.Message]
) -> list[approvals.Approval]:
    """The proposals made among these messages and, with the newest, whatever is undecided."""

    async def listed(**filters: Any) -> list[approvals.Approval]:
        query = approvals.ApprovalQuery(conversation_id=conversation_id, limit=20, **filters)
        return (await approvals.listed(visit.tx, visit.caller, query)).items

    found = await listed(kind="proposal")
    if page.next_cursor:
        found = [card for card in found if card.created_at >= page.items[-1].created_at]
    if visit.query("cursor"):
        return [
            card for card in found if page.items and card.created_at <= page.items[0].created_at
        ]
    return list({card.id: card for card in found + await listed(status="pending")}.values())


async def _busy(
    visit: Visit, conversation: conversations.Conversation, known: Mapping[str, agents.Agent]
) -> str | None:
    answers = _runs.queue_id == conversation.id
    will_post = (_runs.status == "running") & (_runs.conversation_id == conversation.id)
    wanted = answers if conversation.is_busy else will_post
    unfinished = runs.visible(visit.caller).where(_runs.status.in_(UNFINISHED), wanted)
    run = await visit.tx.row(unfinished.order_by(_runs.queued_at).limit(1))
    if run is None:
        return None
    name = known[run.agent_id].name if run.agent_id in known else "The agent"
    if run.routine_id:
        return f"{name} is running “{run.routine_name}”. A message gets a run of its own."
    if run.status == "waiting":
        return f"{name} is waiting for a decision."
    if run.reason in ("agent_busy", "account_busy"):
        return f"{name} is busy with other work, and will answer when there is room."
    return f"{name} is working…"
