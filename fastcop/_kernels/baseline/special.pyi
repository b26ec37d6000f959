# Written by tools/write_stubs.py.
from typing import Any

import numpy as np
from numpy.typing import NDArray

Function: Any

def evaluate(function: Any, values: NDArray[np.float64], nu: float = ...) -> None: ...
def change_law(
    values: NDArray[np.float64], source: float, targets: NDArray[np.float64]
) -> None: ...
