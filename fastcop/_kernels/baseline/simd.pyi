# Written by tools/write_stubs.py.
from typing import Any

def level() -> Any: ...
