"""Settings for grouping frames into sets."""

from typing import Literal

from fg_core.settings.base import Section, setting


class SyncSettings(Section):
    """Which frames are fused together."""

    policy: Literal["deadline", "approximate", "exact"] = setting(
        "deadline", "How frames are grouped. `approximate` and `exact` need message_filters."
    )
