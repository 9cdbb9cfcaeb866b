"""The encoder's weights, from a hub on loopback."""

import hashlib
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

WEIGHTS = random.Random(0).randbytes(300_000)
DIGEST = hashlib.sha256(WEIGHTS).hexdigest()
FETCH = ["python", "-c", "from wt_build.pretrained.download import *; fetch_weights('an/encoder')"]


class Hub(BaseHTTPRequestHandler):
    """Each connection breaks after 200,000 bytes."""

    def answer(self, status, length):
        self.server.requests.append(self.headers)
        self.send_response(status)
        for pair in (("ETag", DIGEST), ("X-Repo-Commit", "0" * 40), ("Content-Length", length)):
            self.send_header(*pair)
        self.end_headers()

    def do_HEAD(self):
        self.answer(200, len(WEIGHTS))

    def do_GET(self):
        if "/resolve/" not in self.path:
            return self.send_error(404)
        rest = self.server.weights[int(self.headers["Range"].strip("bytes=-")) :]
        self.answer(206, len(rest))
        self.wfile.write(rest[:200_000])


@pytest.fixture
def hub(project):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.weights = [], WEIGHTS
        threading.Thread(target=server.serve_forever).start()
        project.env = dict.fromkeys(("HF_HOME", "XDG_CACHE_HOME"), str(project.root))
        project.env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_TOKEN": "mine"}
        project.env["HF_HUB_ETAG_TIMEOUT"] = "1500000000"
        yield server
        server.shutdown()


def fetch(project):
    process = project.start(FETCH)
    return process.communicate()[1]


def test_a_broken_download_resumes_and_sends_no_token(project, hub):
    assert fetch(project) != ""
    assert fetch(project) == ""
    assert (project / f"hub/models--an--encoder/blobs/{DIGEST}").read_bytes() == WEIGHTS
    assert [r["Range"] for r in hub.requests if r["Range"]] == ["bytes=0-", "bytes=200000-"]
    assert not any(request["Authorization"] for request in hub.requests)
    assert not list(project.root.rglob("*.part"))


def test_other_weights_are_thrown_away(project, hub):
    hub.weights = WEIGHTS[:1000]
    assert "do not match their checksum" in fetch(project)
    assert not [*project.root.rglob("*.part"), *project.root.rglob(DIGEST)]
