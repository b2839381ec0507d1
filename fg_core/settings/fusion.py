"""Settings of the fusion stage."""

from fg_core.settings.base import Section, setting


class FusionSettings(Section):
    """Voxel classification, SfIS and feedback."""

    min_views: int = setting(2, "Space that fewer live cameras see is unknown.", ge=1, le=32)
