"""A git server on loopback."""

import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import clean_environment


class GitBackend(BaseHTTPRequestHandler):
    """Git's smart HTTP protocol, for the repositories under the server's `root`."""

    def do_GET(self):
        self.server.logins.add(self.headers["Authorization"])
        if target := self.server.redirects.get(self.path.partition("/info/refs")[0]):
            self.wfile.write(f"HTTP/1.0 301 \r\nLocation: {target}/info/refs?service=git-upload-pack\r\n\r\n".encode())
            return
        if self.headers["Authorization"] in (None, *self.server.refused) and self.path.startswith(
            tuple(self.server.private)
        ):
            self.wfile.write(b'HTTP/1.0 401 \r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        environment = clean_environment() | {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
            "REMOTE_USER": "tester",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
        }
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        reply = subprocess.run(["git", "http-backend"], input=body, env=environment, capture_output=True).stdout
        status = reply.split()[1] if reply.startswith(b"Status:") else b"200"
        self.wfile.write(b"HTTP/1.0 %s \r\n%s" % (status, reply))

    do_POST = do_GET


@contextmanager
def serving(root):
    """Serve the repositories under `root`.

    The server has a `url`, `redirects` by path, the `private` paths that take any login but the `refused` ones,
    and the `logins` seen.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), GitBackend) as server:
        server.root, server.logins, server.url = root, set(), f"http://127.0.0.1:{server.server_port}"
        server.redirects, server.private, server.refused = {}, set(), set()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
