"""Running work in a forked process, and killing it at each moment in turn."""

import itertools
import multiprocessing
import os
import shutil
import signal
import sqlite3
import warnings
from pathlib import Path


def start(work, *arguments):
    process = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about fork in a threaded process
        process.start()
    return process


def run(work, *arguments):
    process = start(work, *arguments)
    process.join(60)
    return process.exitcode


def killed_at(moment, work):
    """Run ``work``, and die by SIGKILL at its n-th change by SQL or file operation."""
    ticks, connect = itertools.count(), sqlite3.connect

    def tick(*_):
        if next(ticks) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(lambda sql: sql.startswith("SELECT") or tick())
        return connection

    def around(function):
        def call(*arguments):
            tick()
            result = function(*arguments)
            tick()
            return result

        return call

    sqlite3.connect, os.fsync, Path.rename = traced, around(os.fsync), around(Path.rename)
    work()


def every_kill(folder, work):
    """Kill ``work`` at each moment in turn, from the same start, and yield after each."""
    backup = shutil.copytree(folder, folder.with_name("backup"))
    for moment in itertools.count():
        shutil.rmtree(folder)
        shutil.copytree(backup, folder)
        code = run(killed_at, moment, work)
        assert code in (0, -signal.SIGKILL)
        yield
        if code == 0:
            return
