"""`make migration`: writes the revision that takes the last migration to today's tables."""

import subprocess
import sys

from alembic import command
from alembic.script import ScriptDirectory

from rota import migrations
from rota_cli.embedded.postgres import Postgres
from tests.support.servers import embedded


def main(message):
    if not message:
        sys.exit('Say what it does, as in: make migration NAME="Add run labels"')
    with embedded(Postgres) as server:
        migrations.upgrade(server.url)
        with migrations.transaction(server.url) as connection:
            config = migrations.config(connection)
            number = int(ScriptDirectory.from_config(config).get_current_head() or 0) + 1
            script = command.revision(config, message, autogenerate=True, rev_id=f"{number:04}")
    for step in (["check", "--fix-only"], ["format"]):
        subprocess.run([sys.executable, "-m", "ruff", *step, "--quiet", script.path], check=True)
    print("Read it through. Alembic misses changes to checks, partial indexes and storage options,")
    print("and tests/migrations lists whatever still differs.")


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]))
