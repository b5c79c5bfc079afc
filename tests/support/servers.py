"""Servers in a thread of the test's process."""

import contextlib
import json
import queue
import threading
import urllib.error
import urllib.parse
import urllib.request

TOKEN = "0123456789abcdef"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextlib.contextmanager
def running(server, *arguments, **options):
    """`server` is azero.serve or azero.ui. Yields where it listens."""
    stop, started = threading.Event(), queue.SimpleQueue()

    def run():
        try:
            server(*arguments, ready=started.put, stop=stop, **{"port": 0} | options)
        except BaseException as error:
            started.put(error)

    (thread := threading.Thread(target=run)).start()
    try:
        if isinstance(listening := started.get(), BaseException):
            raise listening
        yield listening
    finally:
        stop.set()
        thread.join()
    assert started.empty(), started.get()


class Http:
    """Calls the page's routes."""

    def __init__(self, listening):
        self.root = f"http://127.0.0.1:{listening.port}/"
        self.key = {"Authorization": f"Bearer {listening.address.partition('#token=')[2]}"}

    def raw(self, path, data=None, headers=None):
        """The status, headers and body."""
        request = urllib.request.Request(self.root + path, data, self.key | (headers or {}))
        try:
            reply = _DIRECT.open(request)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return reply.status, reply.headers, reply.read()

    def call(self, route, body=None, **query):
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        path = f"api/v1/{route}?{urllib.parse.urlencode(query, doseq=True)}"
        status, _, text = self.raw(path, data, {"Content-Type": "application/json"})
        return status, json.loads(text)

    def __call__(self, route, body=None, **query):
        status, reply = self.call(route, body, **query)
        assert status == 200, reply
        return reply

    def refused(self, route, body=None, **query):
        status, reply = self.call(route, body, **query)
        assert status == 400, reply
        return reply["error"]
