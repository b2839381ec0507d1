"""A simulated room as files: videos, a rig file and the truth."""

import csv
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from fg_core.documents import format_yaml
from fg_core.errors import InputError
from fg_core.rig import Rig, rig_document
from fg_tools.simulator.frame import Frame, empty_room_images
from fg_tools.simulator.world import World


def write_room(room: World, rig: Rig, folder: Path, truth: bool) -> Path:
    """Write everything but the rig file first, so that a folder that has one is complete."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use: give a new or empty folder for the simulated room")
    (folder / "truth").mkdir(parents=True)
    with ExitStack() as stack:
        videos = []
        for index, camera in enumerate(room.cameras):
            empty = _open_video(stack, room, folder / camera.name / "empty.avi")
            for image in empty_room_images(room, index):
                empty.write(image)
            videos.append(_open_video(stack, room, folder / camera.name / "video.avi"))
        table = (folder / "truth" / "tracks.csv").open("w", newline="", encoding="utf-8")
        tracks = csv.writer(stack.enter_context(table))
        tracks.writerow(["frame", "time", "id", "x", "y", "z", "kind"])
        for number in range(room.scenario.frame_count):
            frame = Frame(room, number)
            for video, image in zip(videos, frame.images, strict=True):
                video.write(image)
            for body in frame.bodies:
                position = (f"{value:.4f}" for value in body.position)
                tracks.writerow([frame.index, f"{frame.time_s:.4f}", body.id, *position, body.kind])
            if truth:
                _write_truth(frame, folder / "truth")
    (folder / "rig.yaml").write_text(_rig_text(rig), encoding="utf-8")
    return folder / "rig.yaml"


def _open_video(stack: ExitStack, room: World, path: Path) -> cv2.VideoWriter:
    path.parent.mkdir(exist_ok=True)
    codec, scenario = cv2.VideoWriter.fourcc(*"MJPG"), room.scenario
    # OpenCV's own encoder is in every build, and keeps more detail than FFmpeg's at its defaults.
    video = cv2.VideoWriter(str(path), cv2.CAP_OPENCV_MJPEG, codec, scenario.fps, scenario.size)
    if not video.isOpened():
        raise InputError(f"cannot write {path}: choose another folder")
    stack.callback(video.release)
    return video


def _write_truth(frame: Frame, folder: Path) -> None:
    name, grid = f"{frame.index:06d}", frame.room.grid
    for camera, mask in zip(frame.room.cameras, frame.masks, strict=True):
        masks = folder / "masks" / camera.name
        masks.mkdir(parents=True, exist_ok=True)
        (masks / f"{name}.png").write_bytes(cv2.imencode(".png", mask)[1].tobytes())
    (folder / "volumes").mkdir(exist_ok=True)
    path = folder / "volumes" / f"{name}.npz"
    np.savez_compressed(path, indices=frame.voxels, origin=grid.origin, voxel_size=grid.voxel_size)


def _rig_text(rig: Rig) -> str:
    cameras = tuple(
        replace(camera, source=f"{camera.name}/video.avi", background=f"{camera.name}/empty.avi")
        for camera in rig.cameras
    )
    document = rig_document(replace(rig, cameras=cameras))
    # Spelled out, today's defaults would bind the room for ever.
    del document["settings"]
    return format_yaml(document)
