import os
import subprocess
import sys


def python(code, **environment):
    """What the code prints in a fresh interpreter, its errors included."""
    result = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    return result.stdout + result.stderr
