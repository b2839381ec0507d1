"""What all entries of a rig file share: names, topics and empty keys."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field, model_validator

from fg_core.redaction import redacted_address
from fg_core.settings.base import Section


def safe_name(name: str) -> str:
    """The nearest name that can be a folder's, and part of a ROS topic's or node's."""
    words = "_".join(re.findall("[A-Za-z0-9]+", name))
    return (words if words[:1].isalpha() else f"cam{words}")[:64].rstrip("_")


def is_topic_name(text: str) -> bool:
    """Whether `text` has the form of a ROS topic's name."""
    return re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", text, re.ASCII) is not None


def _checked_name(name: str) -> str:
    if name != safe_name(name):
        name = redacted_address(name)
        raise ValueError(
            f"{name!r} cannot name topics and folders: use letters, digits and single "
            f"underscores, and start with a letter, as in {safe_name(name)}"
        )
    return name


def _checked_topic(topic: str) -> str:
    if not is_topic_name(topic):
        raise ValueError(
            f"{redacted_address(topic)!r} is no ROS topic name, such as /cam1/image_raw"
        )
    return "/" + topic.removeprefix("/")


Name = Annotated[str, AfterValidator(_checked_name)]
Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00-\x1f]*$")]
Topic = Annotated[str, AfterValidator(_checked_topic)]
Frame = Annotated[Text, AfterValidator(lambda frame: frame.removeprefix("/"))]


class Entry(Section):
    """A key with nothing after it, as when its lines are commented out, counts as absent."""

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}
