"""A MariaDB server in a temporary folder, on loopback, with the laxest settings that a team's server might have."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
import tenacity

from demo.inbox import free_port
from tests.kit import Database

PROGRAMS = f"{os.environ['PATH']}:/usr/sbin"
LAX = (
    "--sql-mode=",
    "--default-time-zone=+07:00",
    "--character-set-server=latin1",
    "--collation-server=latin1_swedish_ci",
    "--explicit-defaults-for-timestamp=0",
)
QUICK = ("--innodb-flush-log-at-trx-commit=0", "--innodb-flush-method=nosync", "--innodb-log-file-size=16M")


@contextmanager
def serving():
    """Gives its URL, less the database."""
    port = free_port()
    password = secrets.token_hex(8)
    user = ["--user=root"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(prefix="mariadb-") as folder:
        common = ["--no-defaults", f"--datadir={folder}/data", *user, *QUICK]
        subprocess.run(["mariadb-install-db", *common, "--skip-test-db"], check=True, capture_output=True)
        start = Path(folder, "start.sql")
        start.write_text(f"GRANT ALL ON *.* TO contracts@'127.0.0.1' IDENTIFIED BY '{password}' WITH GRANT OPTION;\n")
        place = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket", "--skip-name-resolve"]
        command = [shutil.which("mariadbd", path=PROGRAMS), *common, *place, *LAX, f"--init-file={start}"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                url = f"mysql+pymysql://contracts:{password}@127.0.0.1:{port}"
                patiently = tenacity.Retrying(
                    retry=tenacity.retry_if_exception_type(sa.exc.OperationalError),
                    wait=tenacity.wait_fixed(0.1),
                    stop=tenacity.stop_after_delay(60),
                )
                patiently(Database(url).run, "SELECT 1")
                yield url
            finally:
                server.kill()
