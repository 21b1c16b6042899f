"""rota doctor"""

import typer

from rota_cli import output
from rota_cli.options import AsJson

app = typer.Typer()


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the settings, servers, services, models and mail.

    It changes nothing and sends no mail. Exits with 1 if a check fails.
    """
    from rota_cli.checks import findings

    found = []
    for finding in findings():
        found.append(finding._asdict())
        if not as_json:
            line = f"{finding.status:5} {finding.subject:12} {finding.message}"
            output.say_in_colour(finding.status, line)
    if as_json:
        output.say(output.to_json(found))
    if any(finding["status"] == "fail" for finding in found):
        raise typer.Exit(1)
