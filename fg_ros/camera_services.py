"""A camera's services. They have a node and a thread of their own, so frames never wait long."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node

from fg_core.errors import InputError
from fg_planar import CameraStage, persistence
from fg_ros.camera_node import CameraNode
from fg_ros.interfaces import interface, make


class CameraServices(Node):
    """Save, load, freeze and reset the background model, and find still objects."""

    def __init__(self, owner: CameraNode) -> None:
        namespace, camera = owner.get_namespace(), owner.camera
        super().__init__(
            f"{owner.get_name()}_services",
            namespace=namespace,
            use_global_arguments=False,
            start_parameter_services=False,
            enable_rosout=False,
        )
        self._owner = owner
        # Callers cannot name the file: anybody on the network may call a service.
        home = Path(os.environ.get("ROS_HOME") or Path.home() / ".ros")
        self._path = Path(camera.model or home / namespace.strip("/") / f"{camera.name}.npz")
        self._serve("std_srvs/srv/Trigger", "save_model", self._save)
        self._serve("std_srvs/srv/Trigger", "load_model", self._load)
        self._serve("std_srvs/srv/Trigger", "reset_model", self._reset)
        self._serve("std_srvs/srv/SetBool", "freeze_model", self._freeze)
        self._serve("fg3d/srv/FindStillObjects", "find_still_objects", self._find_still_objects)

    def _serve(
        self, type_name: str, name: str, act: Callable[[CameraStage, Any, Any], str]
    ) -> None:
        def answer(request: Any, response: Any) -> Any:
            try:
                if not isinstance(stage := self._owner.stage, CameraStage):
                    raise InputError("this camera gives ready-made masks, so it has no background")
                response.message, response.success = act(stage, request, response), True
            except (InputError, OSError) as error:
                response.message = str(error)
            return response

        self.create_service(interface(type_name), f"{self._owner.camera.name}/{name}", answer)

    def _save(self, stage: CameraStage, *_: Any) -> str:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._owner.lock:
            stage.save(self._path)
        hint = (
            "" if self._owner.camera.model else "; name it as `model` in the rig to start from it"
        )
        return f"saved {self._path}{hint}"

    def _load(self, stage: CameraStage, *_: Any) -> str:
        lens = self._owner.camera.intrinsics
        with self._owner.lock:
            stage.load(self._path, (lens.width, lens.height) if lens else None)
        return f"loaded {self._path}"

    def _reset(self, stage: CameraStage, *_: Any) -> str:
        with self._owner.lock:
            stage.reset()
        return "learning the background from the next frames"

    def _freeze(self, stage: CameraStage, request: Any, _: Any) -> str:
        stage.frozen = request.data
        return "frozen" if stage.frozen else "learning"

    def _find_still_objects(self, _: CameraStage, __: Any, response: Any) -> str:
        with self._owner.lock:
            snapshot, header = self._owner.record.snapshot(), self._owner.header
        scene = persistence.analyse(snapshot)
        response.header, response.watched_s = header, float(scene.watched_s)
        response.objects = [
            make(
                "fg3d/msg/StillObject",
                box=np.array(found.box, np.int32),
                outline=make.sequence(found.outline, np.int32),
                area=int(found.area),
                age_s=float(found.age_s),
                seen_s=float(found.seen_s),
            )
            for found in scene.objects
        ]
        return f"found {len(scene.objects)}"
