"""A camera's services, and the saving of its model. They run on the node's side thread."""

import copy
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from fg_core.errors import InputError
from fg_core.sync import SECOND
from fg_planar import CameraStage, persistence
from fg_ros.interfaces import interface, make
from fg_ros.model_store import ModelStore
from fg_ros.node import every

if TYPE_CHECKING:
    from fg_ros.nodes.camera import CameraNode

_SAVE_PERIOD_S = 300.0
"""Often enough to follow daylight, and seldom enough to spare a memory card."""
_RETRY_S = 30.0
_SAME_MOMENT_NS = 2 * SECOND
"""`vouch` applies to the newest frame only if that is this close to the request's stamp."""
_RECORDING_START_NS = SECOND // 2
"""`starts_empty` holds for this long, in case the very first frame is lost."""


class CameraServices:
    """Vouch for, save, load, freeze and reset the background model, and find still objects."""

    def __init__(self, node: "CameraNode", store: ModelStore) -> None:
        self._node, self._store = node, store
        self._recording_start_ns: int | None = None
        self._save_due_s = 0.0
        self._saved = False
        self._serve("std_srvs/srv/Trigger", "save_model", self._save)
        self._serve("std_srvs/srv/Trigger", "load_model", self._load)
        self._serve("std_srvs/srv/Trigger", "reset_model", self._reset)
        self._serve("std_srvs/srv/SetBool", "freeze_model", self._freeze)
        self._serve("fg3d/srv/Vouch", "vouch", self._vouch)
        self._serve("fg3d/srv/FindStillObjects", "find_still_objects", self._find_still_objects)
        every(node.side, 1.0, self._keep_model_if_due)

    def before_first_frame(self, stamp_ns: int) -> None:
        """Vouch for this frame if the player has said that a recording starts empty with it."""
        start_ns, stage = self._recording_start_ns, self._node.stage
        if start_ns is not None and abs(stamp_ns - start_ns) <= _RECORDING_START_NS:
            stage.vouch()

    def keep_model(self) -> None:
        """Save the model for the next start, if it is vouched for."""
        node, stage = self._node, self._node.stage
        if not (self._store.path and isinstance(stage, CameraStage) and node.header):
            return
        # A model from a sound view is a better start than one from a dark or covered view.
        if stage.model is None or not stage.vouched or (self._saved and node.condition != "ok"):
            return
        try:
            self._store.keep(self._copy(stage))
            self._saved, self._save_due_s = True, time.monotonic() + _SAVE_PERIOD_S
        except (InputError, OSError) as error:
            self._save_due_s = time.monotonic() + _RETRY_S
            node.get_logger().warning(
                f"a restart would lose the background: {error}", throttle_duration_sec=3600
            )

    def _keep_model_if_due(self) -> None:
        if time.monotonic() >= self._save_due_s:
            self.keep_model()

    def _copy(self, stage: CameraStage) -> CameraStage:
        """So that frames do not wait for the disk."""
        with self._node.lock:
            return copy.deepcopy(stage)

    def _serve(
        self, type_name: str, name: str, act: Callable[[CameraStage, Any, Any], str]
    ) -> None:
        def answer(request: Any, response: Any) -> Any:
            try:
                if not isinstance(stage := self._node.stage, CameraStage):
                    raise InputError("this camera gives ready-made masks, so it has no background")
                response.message, response.success = act(stage, request, response), True
            except (InputError, OSError) as error:
                response.message = str(error)
            return response

        service = self._node.resolve_service_name(f"{self._node.camera.name}/{name}")
        self._node.side.create_service(interface(type_name), service, answer)

    def _vouch(self, stage: CameraStage, request: Any, _: Any) -> str:
        stamp_ns = request.stamp.sec * SECOND + request.stamp.nanosec
        with self._node.lock:
            newest_ns = self._node.newest_stamp_ns()
            if request.recording_starts:
                self._recording_start_ns = None if stage.vouched else stamp_ns
                return "noted"
            if newest_ns is None or abs(newest_ns - stamp_ns) > _SAME_MOMENT_NS:
                raise InputError("it has no image of this moment")
            # Such a view would replace a sound model, here and on the disk.
            evidence = self._node.evidence
            if evidence and (
                evidence.condition == "frozen"
                or (evidence.abstains and evidence.condition in ("dark", "flat"))
            ):
                raise InputError(f"its view is {evidence.condition}")
            stage.vouch()
        self._saved, self._save_due_s = False, 0.0
        return "the background is the empty room"

    def _save(self, stage: CameraStage, *_: Any) -> str:
        # Callers cannot name the file: anybody on the network may call a service.
        self._store.save(self._copy(stage))
        unvouched = "" if stage.vouched else "; it is not vouched for, so it shows no free space"
        return f"saved {self._store.requested_path}{unvouched}"

    def _load(self, stage: CameraStage, *_: Any) -> str:
        with self._node.lock:
            self._store.load(stage)
        self._saved, self._save_due_s = False, 0.0
        return f"loaded {self._store.requested_path}"

    def _reset(self, stage: CameraStage, *_: Any) -> str:
        with self._node.lock:
            stage.reset()
        self._saved, self._save_due_s = False, 0.0
        try:
            self._store.note_reset()
        except OSError as error:
            raise InputError(f"it is reset, but a restart would undo that: {error}") from None
        return "learning the background from the next frames; then call room_is_empty"

    def _freeze(self, stage: CameraStage, request: Any, _: Any) -> str:
        stage.frozen = request.data
        return "frozen" if stage.frozen else "learning"

    def _find_still_objects(self, _: CameraStage, __: Any, response: Any) -> str:
        with self._node.lock:
            snapshot, header = self._node.record.snapshot(), self._node.header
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
