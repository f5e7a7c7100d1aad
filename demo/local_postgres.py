"""A PostgreSQL server in a temporary folder, on loopback, for the tests and the benchmark."""

import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from demo.inbox import free_port


def programs_folder() -> Path | None:
    """Debian keeps them off the path."""
    return max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


@contextmanager
def serving() -> Iterator[str]:
    """Gives its URL, less the database."""
    user, port, password = "nobody" if os.geteuid() == 0 else None, free_port(), secrets.token_hex(8)
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:

        def run(program: str, *arguments: str) -> None:
            command = [shutil.which(program, path=programs_folder()) or program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)  # noqa: S603

        Path(folder, "password").write_text(password)
        if user:  # it refuses to run as root
            for path in (folder, f"{folder}/password"):
                shutil.chown(path, user)
        run("initdb", "-U", "contracts", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "-N")
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c timezone=Asia/Jakarta"
        run("pg_ctl", "-w", "-l", "log", "-o", options, "start")
        try:
            yield f"postgresql+psycopg://contracts:{password}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")
