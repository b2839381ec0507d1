"""Settings of the web page and of MQTT."""

from pydantic import field_validator

from fg_core.settings.base import Section, setting


class WebSettings(Section):
    """The web page of `--web` and `fg3d view`."""

    host: str = setting(
        "127.0.0.1",
        "The address to listen on. With any but loopback, such as 0.0.0.0, visitors need a token.",
        min_length=1,
    )
    port: int = setting(8080, "The port to listen on; 0 takes a free one.", ge=0, le=65535)
    rate_hz: float = setting(5.0, "How often an open page is redrawn.", ge=0.5, le=30)


class MqttSettings(Section):
    """The MQTT node. Its password comes from the environment variable FG3D_MQTT_PASSWORD."""

    host: str = setting("", "The broker's name or address. If empty, no MQTT node is started.")
    port: int = setting(0, "The broker's port; 0 means 1883, or 8883 with TLS.", ge=0, le=65535)
    username: str = setting("", "Empty for a broker that needs none.")
    tls: bool = setting(False, "Encrypt, and check the broker's certificate and name.")
    ca_file: str = setting(
        "", "Trust the certificates in this PEM file, in place of the system's. Implies `tls`."
    )
    topic: str = setting(
        "", "The start of every topic. If empty, the ROS namespace: `fg3d` by default."
    )
    discovery_prefix: str = setting(
        "homeassistant", "Home Assistant's discovery prefix; empty to send no discovery."
    )

    @field_validator("host", mode="before")
    @classmethod
    def _bare_host(cls, host: object) -> object:
        # The message does not repeat the value, which may hold a password.
        if isinstance(host, str) and (set(host) & set("/@ ") or host.count(":") == 1):
            raise ValueError(
                "give only a name or an address; the rest goes in mqtt.port, mqtt.username, "
                "mqtt.tls and FG3D_MQTT_PASSWORD"
            )
        return "" if host is None else host

    @field_validator("topic", "discovery_prefix", mode="before")
    @classmethod
    def _plain_topic(cls, topic: object) -> object:
        if isinstance(topic, str) and (set(topic) & set("+#$~") or not topic.isprintable()):
            raise ValueError("a topic cannot hold +, #, $, ~ or control characters")
        return topic.strip("/") if isinstance(topic, str) else "" if topic is None else topic
