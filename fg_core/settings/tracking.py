"""Settings of the trackers."""

from fg_core.settings.base import Section, setting


class TrackingSettings(Section):
    """The template tracker, on blobs and on volumes."""

    max_coast_s: float = setting(1.0, "Keep a lost track this long.", live=True, ge=0, le=60)
