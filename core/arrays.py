"""Names for the kinds of array that the statistics pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.floating[Any]]
Matrix = Floats | sparse.csr_array
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
