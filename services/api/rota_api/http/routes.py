"""Every request of the API, and the function that answers it."""

from types import ModuleType
from typing import Any

from rota.agents import AgentConfig
from rota.connections import Connection
from rota.routines import RoutineConfig
from rota.skills import SkillConfig
from rota_api import (
    accounts,
    agents,
    connections,
    conversations,
    members,
    messages,
    previews,
    routines,
    runs,
    skills,
    tokens,
    triggers,
)
from rota_api.connections.editing import Sharing, SharingEdit
from rota_api.http.route import Route
from rota_api.named import Keyed, Versioned
from rota_api.routines.drafts import BasedOn
from rota_api.routines.editing import Editing, Opening, TakingOver
from rota_api.routines.running import RunAsked


def _collection(
    noun: str, module: ModuleType, new: tuple[Any, ...], edit: tuple[Any, ...]
) -> list[Route]:
    one = f"/{noun}s/{{{noun}_id}}"
    return [
        Route("POST", f"/{noun}s", module.create, 201, new),
        Route("GET", f"/{noun}s", module.listed),
        Route("GET", one, module.read),
        Route("PATCH", one, module.edit, takes=edit),
        Route("DELETE", one, module.delete, 204),
    ]


_ACCOUNT = "/accounts/{account_id}"
_ROUTINE = "/routines/{routine_id}"
_RUN = "/runs/{run_id}"
_MESSAGES = "/conversations/{conversation_id}/messages"

ROUTES = [
    Route("POST", "/accounts", accounts.create, 201, (accounts.NewAccount,), "operator"),
    Route("GET", "/accounts", accounts.listed, who="operator"),
    Route("GET", _ACCOUNT, accounts.read, who="operator"),
    Route("PATCH", _ACCOUNT, accounts.edit, 200, (accounts.OperatorEdit,), "operator"),
    Route("GET", "/account", accounts.read_own),
    Route("PATCH", "/account", accounts.edit_own, takes=(accounts.AccountEdit,)),
    Route("GET", "/me", members.me),
    *_collection("member", members, (members.NewMember,), (members.MemberEdit,)),
    *_collection("token", tokens, (tokens.NewToken,), (tokens.TokenEdit,)),
    *_collection("connection", connections, (Connection, Sharing), (Connection, SharingEdit)),
    *_collection("agent", agents, (AgentConfig, Keyed), (AgentConfig, Versioned)),
    *_collection("skill", skills, (SkillConfig, Keyed), (SkillConfig, Versioned)),
    Route("POST", "/schedules/preview", previews.preview, takes=(previews.PreviewAsked,)),
    Route("POST", "/routines/resume-all", routines.resume_all),
    *_collection("routine", routines, (RoutineConfig, Opening), (RoutineConfig, Editing)),
    Route("POST", f"{_ROUTINE}/pause", routines.pause),
    Route("POST", f"{_ROUTINE}/resume", routines.resume),
    Route("POST", f"{_ROUTINE}/stop", routines.stop),
    Route("POST", f"{_ROUTINE}/reset-url", routines.reset_url),
    Route("POST", f"{_ROUTINE}/take-over", routines.take_over, takes=(RoutineConfig, TakingOver)),
    Route("PUT", f"{_ROUTINE}/draft", routines.keep_draft, takes=(RoutineConfig, BasedOn)),
    Route("DELETE", f"{_ROUTINE}/draft", routines.discard_draft, 204),
    Route("POST", f"{_ROUTINE}/draft/apply", routines.apply_draft, takes=(BasedOn,)),
    Route("POST", f"{_ROUTINE}/run", routines.run_now, 202, (RunAsked,)),
    Route("GET", "/triggers", triggers.listed),
    Route("GET", "/triggers/{trigger_id}", triggers.read),
    Route("GET", "/runs", runs.listed),
    Route("GET", _RUN, runs.read),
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
]
