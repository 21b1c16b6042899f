"""The built-in tools, and which of them a run is offered."""

from rota_runner.agents.attempt import Attempt
from rota_runner.agents.briefing import Briefing
from rota_runner.agents.built_in import inside, mail, proposing, web
from rota_runner.agents.usable import Usable


def offered(attempt: Attempt, briefing: Briefing) -> list[Usable]:
    is_chat, emails = attempt.routine is None, mail.emails_of(attempt)
    is_offered = {
        web.FetchUrl: True,
        mail.SendEmail: attempt.service.settings.smtp_url,
        mail.ReplyEmail: emails and briefing.can_reply,
        mail.ReadAttachment: any(email.get("attachments") for email in emails.values()),
        inside.Remember: not attempt.is_from_outside,
        inside.Forget: not attempt.is_from_outside,
        inside.SearchKnowledge: briefing.has_documents,
        inside.EarlierRuns: not is_chat,
        inside.WriteFile: True,
        inside.AskPerson: attempt.waits,
        inside.ReportOutcome: not is_chat,
    }
    tools: list[Usable] = [kind(attempt) for kind, offers in is_offered.items() if offers]
    if is_chat and attempt.run.plan.agent.routine_tools:
        tools += proposing.tools(attempt)
    return tools
