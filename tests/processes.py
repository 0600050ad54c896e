"""Running code in a Python process of its own."""

import os
import subprocess
import sys
import textwrap


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )


def succeeds(code, **environment):
    """The words that the code prints."""
    done = python(code, **environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()
