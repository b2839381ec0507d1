"""The constants of reading videos, devices, streams and bags."""

from typing import NamedTuple


class SourceTuning(NamedTuple):
    """None of these is a setting: they describe files and networks, not a site."""

    timeout_s: float = 4.0
    """How long a stream may take to answer, or to send its next packet."""
    retry_s: float = 0.5
    """Between attempts to reopen a camera: soon back, without flooding it."""
    max_lag_s: float = 0.5
    """A stream's reader that is further behind than this skips frames, to stay in the present."""
    probe_s: float = 1.0
    """How much of a stream FFmpeg may read to learn its format. Its default of 5 s is slow."""
    probe_backlog_s: float = 0.1
    """The frames read while probing all come within this time after it, and have no true stamps."""
    rate_tolerance_share: float = 0.02
    """A device within this of the wanted rate has it: 29.97 is 30."""

    avi_slack_frames: float = 3.5
    """AVI has only decoding times, which wander by the frames that a decoder holds back."""
    stamp_rounding_s: float = 0.001
    """Containers round to this, so a stamp as near to a whole frame is that frame's."""
    claimed_frames_share: float = 0.98
    claimed_frames_slack: int = 2
    """A video with fewer than that share of its stated frames, less this many, was cut short."""
    numbering_span_ratio: float = 1.25
    """Image numbers that span at most this many times their count have gaps, and are not times."""
    early_end_frames: float = 2.5
    """A recording that ends this much before the others is named."""

    max_recorder_delay_s: float = 1.0
    """How late a camera's frame may have reached a bag's recorder, and still join its set."""
    max_held_bytes: int = 256_000_000
    """Bounds the frames that wait for such a camera."""
    unused_frames_share: float = 0.05
    """A camera is named if more of its frames in a bag than this fit no set."""
    frames_tried: int = 10
    """One broken frame is bad luck. A topic that starts with this many is not supported."""


TUNING = SourceTuning()
