"""Settings of one camera's stage."""

from fg_core.settings.base import Section, setting


class CameraSettings(Section):
    """Background model, shadows and blobs."""

    scale: float = setting(1.0, "Process images at this fraction of their size.", gt=0, le=1)
