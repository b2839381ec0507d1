"""Every setting, declared once."""

from fg_core.settings.base import Section
from fg_core.settings.camera import CameraSettings
from fg_core.settings.fusion import FusionSettings
from fg_core.settings.outputs import MqttSettings, WebSettings
from fg_core.settings.persistence import PersistenceSettings
from fg_core.settings.planners import FloorSettings, MoveItSettings, SeparationSettings
from fg_core.settings.sync import SyncSettings
from fg_core.settings.tracking import TrackingSettings

__all__ = [
    "CameraSettings",
    "FloorSettings",
    "FusionSettings",
    "MoveItSettings",
    "SeparationSettings",
    "Settings",
    "SyncSettings",
    "TrackingSettings",
]


class Settings(Section):
    """All sections. A setting's key is `section.name`."""

    camera: CameraSettings = CameraSettings()
    fusion: FusionSettings = FusionSettings()
    tracking: TrackingSettings = TrackingSettings()
    persistence: PersistenceSettings = PersistenceSettings()
    sync: SyncSettings = SyncSettings()
    separation: SeparationSettings = SeparationSettings()
    floor: FloorSettings = FloorSettings()
    moveit: MoveItSettings = MoveItSettings()
    web: WebSettings = WebSettings()
    mqtt: MqttSettings = MqttSettings()
