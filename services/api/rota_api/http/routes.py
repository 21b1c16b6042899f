"""Every request of the API, and the function that answers it."""

from types import ModuleType
from typing import Any

from rota import ledger
from rota.agents import AgentConfig
from rota.approvals.grants import Terms
from rota.callbacks import EndpointAnswer
from rota.connections import Connection
from rota.routines import RoutineConfig
from rota.skills import SkillConfig
from rota_api import (
    accounts,
    agents,
    approvals,
    backtests,
    callbacks,
    connections,
    conversations,
    events,
    grants,
    knowledge,
    manifests,
    members,
    memory,
    messages,
    notices,
    operations,
    previews,
    replays,
    routines,
    runs,
    skills,
    templates,
    tokens,
    transcripts,
    triggers,
    usage,
)
from rota_api.connections import trying
from rota_api.connections.editing import Sharing, SharingEdit
from rota_api.http.route import Route
from rota_api.named import Keyed, Versioned
from rota_api.routines.drafts import BasedOn
from rota_api.routines.editing import Editing, Opening, TakingOver
from rota_api.routines.running import RunAsked


def _edit(method: str, path: str, function: Any, *takes: Any, status: int = 200) -> Route:
    return Route(method, path, function, status, takes, is_edit=True)


def _operator(method: str, path: str, function: Any, status: int = 200, *takes: Any) -> Route:
    return Route(method, path, function, status, takes, "operator")


def _collection(
    noun: str, module: ModuleType, new: tuple[Any, ...], edit: tuple[Any, ...]
) -> list[Route]:
    one = f"/{noun}s/{{{noun}_id}}"
    return [
        Route("POST", f"/{noun}s", module.create, 201, new),
        Route("GET", f"/{noun}s", module.listed),
        Route("GET", one, module.read),
        _edit("PATCH", one, module.edit, *edit),
        Route("DELETE", one, module.delete, 204),
    ]


_ACCOUNT = "/accounts/{account_id}"
_AGENT = "/agents/{agent_id}"
_APPROVAL = "/approvals/{approval_id}"
_ROUTINE = "/routines/{routine_id}"
_RUN = "/runs/{run_id}"
_MESSAGES = "/conversations/{conversation_id}/messages"

ROUTES = [
    _operator("POST", "/accounts", accounts.create, 201, accounts.NewAccount),
    _operator("GET", "/accounts", accounts.listed),
    _operator("GET", _ACCOUNT, accounts.read),
    _operator("PATCH", _ACCOUNT, accounts.edit, 200, accounts.OperatorEdit),
    _operator("GET", "/dead-letters", operations.list_letters),
    _operator("POST", "/dead-letters/{letter_id}/retry", operations.retry_letter),
    _operator("DELETE", "/dead-letters/{letter_id}", operations.discard_letter, 204),
    _operator("POST", "/events/republish", operations.republish, 200, operations.Republishing),
    Route("GET", "/account", accounts.read_own),
    Route("PATCH", "/account", accounts.edit_own, takes=(accounts.AccountEdit,)),
    Route("GET", "/me", members.me),
    *_collection("member", members, (members.NewMember,), (members.MemberEdit,)),
    *_collection("token", tokens, (tokens.NewToken,), (tokens.TokenEdit,)),
    *_collection("connection", connections, (Connection, Sharing), (Connection, SharingEdit)),
    Route("POST", "/connections/{connection_id}/test", trying.test),
    *_collection("agent", agents, (AgentConfig, Keyed), (AgentConfig, Versioned)),
    Route("GET", f"{_AGENT}/memory", memory.listed),
    Route("DELETE", f"{_AGENT}/memory/{{memory_id}}", memory.delete, 204),
    Route("GET", f"{_AGENT}/knowledge", knowledge.listed),
    Route("POST", f"{_AGENT}/knowledge", knowledge.add, 201, max_bytes=knowledge.MAX_BYTES),
    Route("DELETE", f"{_AGENT}/knowledge/{{document_id}}", knowledge.delete, 204),
    *_collection("skill", skills, (SkillConfig, Keyed), (SkillConfig, Versioned)),
    Route("POST", "/schedules/preview", previews.preview, takes=(previews.PreviewAsked,)),
    Route("POST", "/routines/resume-all", routines.resume_all),
    *_collection("routine", routines, (RoutineConfig, Opening), (RoutineConfig, Editing)),
    Route("POST", f"{_ROUTINE}/pause", routines.pause),
    Route("POST", f"{_ROUTINE}/resume", routines.resume),
    Route("POST", f"{_ROUTINE}/stop", routines.stop),
    Route("POST", f"{_ROUTINE}/reset-url", routines.reset_url),
    _edit("POST", f"{_ROUTINE}/take-over", routines.take_over, RoutineConfig, TakingOver),
    _edit("PUT", f"{_ROUTINE}/draft", routines.keep_draft, RoutineConfig, BasedOn),
    Route("DELETE", f"{_ROUTINE}/draft", routines.discard_draft, 204),
    Route("POST", f"{_ROUTINE}/draft/apply", routines.apply_draft, takes=(BasedOn,)),
    Route("POST", f"{_ROUTINE}/run", routines.run_now, 202, (RunAsked,)),
    Route("GET", f"{_ROUTINE}/why", replays.why),
    Route("POST", f"{_ROUTINE}/replays", replays.replay_many, takes=(ledger.Selection,)),
    Route("POST", f"{_ROUTINE}/backtests", backtests.start, 202, (backtests.BacktestAsked,)),
    Route("GET", f"{_ROUTINE}/backtests", backtests.listed),
    Route("GET", f"{_ROUTINE}/backtests/{{backtest_id}}", backtests.read),
    Route("GET", "/templates", templates.listed),
    _edit("POST", "/templates/{template_id}/install", templates.install, RoutineConfig, status=201),
    Route("GET", "/triggers", triggers.listed),
    Route("GET", "/triggers/{trigger_id}", triggers.read),
    Route("POST", "/triggers/{trigger_id}/replay", replays.replay),
    Route("GET", "/runs", runs.listed),
    Route("GET", _RUN, runs.read),
    Route("GET", f"{_RUN}/transcript", transcripts.read),
    Route("GET", f"{_RUN}/files", transcripts.files),
    Route("GET", f"{_RUN}/files/{{name}}", transcripts.download),
    Route("POST", f"{_RUN}/stop", runs.stop),
    Route("POST", f"{_RUN}/continue", messages.continue_run, 202, (messages.FollowUp,)),
    *_collection(
        "conversation",
        conversations,
        (conversations.NewConversation,),
        (conversations.ChannelEdit,),
    ),
    Route("GET", _MESSAGES, messages.listed),
    Route("POST", _MESSAGES, messages.send, 202, (messages.NewMessage,)),
    Route("GET", "/approvals", approvals.listed),
    Route("POST", "/approvals/approve", approvals.approve_several, takes=(approvals.Several,)),
    Route("POST", "/approvals/deny", approvals.deny_several, takes=(approvals.Several,)),
    Route("GET", _APPROVAL, approvals.read),
    Route("POST", f"{_APPROVAL}/approve", approvals.approve, takes=(approvals.Approving,)),
    Route("POST", f"{_APPROVAL}/deny", approvals.deny, takes=(approvals.Denying,)),
    *_collection("grant", grants, (grants.NewGrant,), (Terms,)),
    Route("POST", "/callbacks/{token}", callbacks.answer, 200, (EndpointAnswer,), "anyone"),
    Route(
        "POST",
        "/apply",
        manifests.apply,
        200,
        (manifests.ApplyAsked,),
        max_bytes=manifests.MAX_BYTES,
    ),
    Route("GET", "/export", manifests.export),
    Route("GET", "/notices", notices.listed),
    Route("POST", "/notices/read", notices.mark_read, takes=(notices.Reading,)),
    Route("GET", "/usage", usage.read),
    Route("GET", "/events", events.listed),
]
