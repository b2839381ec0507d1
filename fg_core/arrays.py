"""Names for the arrays that stages exchange."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

Image: TypeAlias = NDArray[Any]
"""uint8, (H, W) for grey and masks or (H, W, 3) for BGR."""
