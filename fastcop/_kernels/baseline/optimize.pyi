# Written by tools/write_stubs.py.
from typing import Any

def maximize(objective: Any, start: Any, lower: Any, upper: Any) -> Any: ...
