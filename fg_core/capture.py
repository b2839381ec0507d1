"""The mode in which a USB camera is opened."""

import re
from typing import Self

from pydantic import Field, field_validator, model_validator

from fg_core.settings.base import Section

_FOURCC = {"MJPEG": "MJPG", "JPEG": "MJPG", "YUY2": "YUYV", "GRAY": "GREY"}


class CaptureMode(Section):
    """A camera's `capture` key. What is None is chosen when the device is opened."""

    width: int | None = Field(default=None, ge=1, le=16384)
    height: int | None = Field(default=None, ge=1, le=16384)
    fps: float | None = Field(default=None, gt=0, le=1000)
    format: str | None = None
    """A V4L2 pixel format, as `v4l2-ctl --list-formats-ext` prints it."""

    @field_validator("format")
    @classmethod
    def _four_letters(cls, name: str | None) -> str | None:
        if name is None:
            return None
        name = _FOURCC.get(name.upper(), name.upper())
        if not re.fullmatch("[A-Z0-9]{3,4}", name):
            raise ValueError("give the four letters of a pixel format, such as MJPG or YUYV")
        return name

    @model_validator(mode="after")
    def _whole_size(self) -> Self:
        if (self.width is None) != (self.height is None):
            raise ValueError("give both width and height")
        return self
