"""The step of `rota up` between servers and services. It reads JSON and answers in JSON."""

import json
import sys

from rota_cli import operations
from rota_cli.failure import Failure


def main() -> None:
    known = json.load(sys.stdin)
    try:
        settings = operations.load_settings()
        operations.migrate(settings)
        answer = operations.in_transaction(
            settings, lambda tx: operations.first_account(tx, known["token"])
        )
    except Failure as failure:
        answer = {"failure": str(failure)}
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
