"""rota templates"""

from typing import Annotated

import typer

from rota_cli import output
from rota_cli.client import api, path_of
from rota_cli.commands import routine_fields
from rota_cli.groups import group
from rota_cli.options import AsJson, name_option

app = group("templates", "Ready-made routines, suggested by an agent's role.")
