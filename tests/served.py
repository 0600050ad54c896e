"""The labelling page's server on loopback, and requests to it."""

import http.client
import json
import multiprocessing
import os
import signal
import sys
import time
from urllib.parse import urlsplit

# Each process is forked from one that has imported these, and so starts in milliseconds.
_PRELOADED = ["gbald._web", "gbald.cli", "chardet", "scipy.stats", "sklearn.metrics", "served"]


def until(condition, seconds=120):
    """Wait for a true value, and return it."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(pause)
        pause = min(1.5 * pause, 0.3)  # Asking often would slow down what is awaited.
    return value


def _run_command(words, cwd, output):
    from gbald.cli import main

    os.chdir(cwd)
    sys.stdout = open(os.dup(output.fileno()), "w")  # noqa: SIM115
    main(words)


def start_command(*words, cwd=None):
    """Start `gbald` in a process of its own. Returns the process and its standard output."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    reading, writing = context.Pipe(duplex=False)
    with reading, writing:
        arguments = (list(map(str, words)), str(cwd or "."), writing)
        process = context.Process(target=_run_command, args=arguments, daemon=True)
        process.start()
        return process, open(os.dup(reading.fileno()))


class Server:
    """A command that serves the page, in a process that can be killed."""

    def __init__(self, *words, cwd=None):
        self.words, self.cwd = [*words, "--no-browser"], cwd
        self.start()

    def start(self):
        self.process, output = start_command(*self.words, cwd=self.cwd)
        with output:
            self.link = output.readline().strip()
        assert self.link.startswith("http://127.0.0.1:"), "the server did not start"

    def stop(self, how=signal.SIGINT):
        if self.process.is_alive():
            os.kill(self.process.pid, how)
        self.process.join(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)

    @property
    def path(self):
        return urlsplit(self.link).path

    def request(self, path, body=None, headers=None):
        """The response, with its `data`. The path is sent exactly as given."""
        connection = http.client.HTTPConnection(urlsplit(self.link).netloc, timeout=60)
        try:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            response.data = response.read()
            return response
        finally:
            connection.close()

    def call(self, route, **arguments):
        response = self.request(self.path + route, json.dumps(arguments))
        assert response.status == 200, response.data
        return json.loads(response.data)
