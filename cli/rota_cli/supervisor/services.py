"""One replica of a service, as a child process."""

import http.client
import signal
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass, field

from rota_cli.embedded.ports import HOST, free_port

# -P: a folder named `rota` in the working directory must not be taken for the package.
ROTA = [sys.executable, "-P", "-m", "rota_cli"]


@dataclass
class Replica:
    name: str
    environment: dict[str, str]
    admin_port: int = field(default_factory=free_port)

    stop_signal = signal.SIGTERM

    @property
    def admin_url(self) -> str:
        return f"http://{HOST}:{self.admin_port}"

    def spawn(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [*ROTA, "serve", self.name],
            env=self.environment | {"ROTA_ADMIN_PORT": str(self.admin_port)},
            stdin=subprocess.DEVNULL,
            # Out of Ctrl-C's reach, so that the services stop before their servers do.
            start_new_session=True,
        )

    def is_ready(self, pid: int) -> bool:
        try:
            with closing(http.client.HTTPConnection(HOST, self.admin_port, timeout=2)) as admin:
                admin.request("GET", "/readyz")
                return admin.getresponse().status == 200
        except OSError, http.client.HTTPException:
            return False

    def last_words(self) -> str:
        return "its output is above"
