"""The room's state and events over MQTT, with Home Assistant discovery."""

from fg_tools.mqtt.publisher import MqttPublisher

__all__ = ["MqttPublisher"]
