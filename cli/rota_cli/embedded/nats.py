"""An embedded NATS server with JetStream."""

import signal
import socket
import subprocess
from dataclasses import dataclass

from rota_cli.embedded.binaries import nats_server
from rota_cli.embedded.ports import HOST
from rota_cli.embedded.server import Server


@dataclass
class Nats(Server):
    more_config: str = ""

    name = "nats"
    stop_signal = signal.SIGINT

    @property
    def url(self) -> str:
        return f"nats://rota:{self.password}@{HOST}:{self.port}"

    def spawn(self) -> subprocess.Popen[bytes]:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        self._kill_strays("nats-server")
        # In a file, since any user can read a command line.
        config = self.folder / "nats.conf"
        config.touch(0o600)
        config.write_text(
            f'listen: "{HOST}:{self.port}"\n'
            f'authorization {{ user: rota, password: "{self.password}" }}\n'
            'jetstream { store_dir: "." }\n'
            f"{self.more_config}\n"
        )
        return self._launch([str(nats_server()), "--config", config.name], env={})

    def is_ready(self, pid: int) -> bool:
        """NATS greets clients only once JetStream has restored its streams."""
        try:
            with socket.create_connection((HOST, self.port), timeout=1) as connection:
                return connection.recv(4) == b"INFO"
        except OSError:
            return False
