"""What the embedded servers have in common: a folder, a port, a password and a log."""

import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

# One older log is kept, so the two together stay near twice this.
LOG_BYTES = 10_000_000


@dataclass
class Server:
    folder: Path
    port: int
    password: str

    @property
    def log(self) -> Path:
        return self.folder.with_suffix(".log")

    def last_words(self) -> str:
        lines = self.log.read_text(errors="replace").strip().splitlines()[-5:]
        errors = [line for line in lines if any(word in line for word in ("FATAL", "[FTL]"))]
        return f"{(errors or lines or ['no output'])[-1].strip()} (see {self.log})"

    def _launch(self, command: list[str], **options: Any) -> subprocess.Popen[bytes]:
        if self.log.exists() and self.log.stat().st_size > LOG_BYTES:
            self.log.replace(self.log.with_suffix(".old.log"))
        self.log.touch(0o600)
        with self.log.open("ab") as log:
            return subprocess.Popen(
                command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **options,
            )

    def _kill_strays(self, program: str) -> None:
        """End what an earlier server left working in this folder, which only we may use.

        A killed postmaster's busy backends live on, and keep a new one from starting.
        """
        folder = str(self.folder.resolve())
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.name() == program and process.cwd() == folder:
                    process.kill()
