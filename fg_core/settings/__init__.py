"""Every setting, declared once."""

from fg_core.settings.base import Section
from fg_core.settings.camera import CameraSettings
from fg_core.settings.fusion import FusionSettings
from fg_core.settings.outputs import MqttSettings, WebSettings
from fg_core.settings.persistence import PersistenceSettings
from fg_core.settings.sync import SyncSettings
from fg_core.settings.tracking import TrackingSettings

__all__ = ["CameraSettings", "FusionSettings", "Settings", "SyncSettings", "TrackingSettings"]


class Settings(Section):
    """All sections. A setting's key is `section.name`."""

    camera: CameraSettings = CameraSettings()
    fusion: FusionSettings = FusionSettings()
    tracking: TrackingSettings = TrackingSettings()
    persistence: PersistenceSettings = PersistenceSettings()
    sync: SyncSettings = SyncSettings()
    web: WebSettings = WebSettings()
    mqtt: MqttSettings = MqttSettings()
