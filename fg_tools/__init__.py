"""The offline pipeline, sources, writers, pictures, the simulator and scoring."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fg_tools.pipeline import Pipeline, Result

__all__ = ["Pipeline", "Result"]


def __getattr__(name: str) -> Any:
    # A node that only reads frames must not pay for importing every stage.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from fg_tools import pipeline

    return getattr(pipeline, name)
