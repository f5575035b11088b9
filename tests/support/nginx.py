"""A real nginx with TLS on loopback, configured as the docs say."""

import re
import subprocess
from contextlib import contextmanager

from tests.support.processes import ROOT, await_listening, stop
from tests.support.programs import require
from tests.support.tls import make_certificate

_AROUND = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    {temporary}
    {server}
}}
"""


@contextmanager
def running_nginx(folder, port, upstream_port):
    """Gives the file of its certificate."""
    nginx = require("/usr/sbin/nginx", "install Debian's nginx-light package")
    make_certificate(certificate := folder / "certificate.pem")
    [server] = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)
    server = server.replace("listen 443", f"listen 127.0.0.1:{port}").replace(":8765", f":{upstream_port}")
    server = re.sub(r"/etc/ssl/[\w.]+", str(certificate), server)
    temporary = " ".join(f"{each}_temp_path {each};" for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(_AROUND.format(temporary=temporary, server=server))
    process = subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], stdin=subprocess.DEVNULL)
    try:
        await_listening(process, port)
        yield certificate
    finally:
        stop(process)
