"""Simulated walks for calibration: rooms with other mountings, and the errors of an answer."""

from dataclasses import replace

import cv2
import numpy as np
from sites import looking

from fg_core.camera import Pose
from fg_core.settings import CameraSettings
from fg_planar import CameraStage
from fg_setup.silhouettes import Clip, median_image, outlines_of, segment
from fg_setup.watching import Watched
from fg_tools.simulator import Room

LAYOUTS = ("usual", "rolled", "head height", "chain", "two")


def turned(camera, degrees):
    """The camera turned about its own centre, by a rotation vector in its own axes."""
    turn = cv2.Rodrigues(np.radians(np.array(degrees, float)))[0]
    return replace(camera, pose=Pose(turn @ camera.pose.R, turn @ camera.pose.t))


def walk_room(seed, layout="usual", **options):
    """One person in a varied room, with all of the simulator's usual troubles."""
    options = {"seed": seed, "people": 1, "vary_layout": True, "duration_s": 24} | options
    if layout == "chain":
        options = {"room_m": (11, 3.5, 3), "cameras": 4, "stand": None, "table": False} | options
    room = Room(**{"cameras": 2} | options if layout == "two" else options)
    random, cameras = np.random.default_rng(seed), list(room.cameras)
    for index, camera in enumerate(cameras):
        if layout == "rolled":
            cameras[index] = turned(camera, (0, 0, (90, 180, -90, 25, 0)[index % 5]))
        elif layout == "head height" and camera.intrinsics.model == "plumb_bob":
            position = (*camera.pose.position[:2], random.uniform(1.5, 1.9))
            cameras[index] = replace(camera, pose=looking(position, (2, 2.6, 0.9)))
        elif layout == "chain":
            # Along a corridor, from alternate walls. The first and the last share no view.
            x, y = 2.2 + 2.2 * index + random.uniform(-0.2, 0.2), (0.1, 3.4)[index % 2]
            cameras[index] = replace(camera, pose=looking((x, y, 2.7), (x + 0.2, 1.75, 1.2)))
    room.cameras = tuple(cameras)
    return room


def late_starts(room, most_s=2.0):
    """For each camera, the frame at which someone starts its video."""
    random = np.random.default_rng(room.scenario.seed + 1)
    return random.integers(0, round(most_s * room.scenario.fps) + 1, len(room.cameras))


def true_clip(room, camera, start=0, seconds=20, step=1):
    """The true silhouettes from frame `start` on, timed from 0."""
    indices = np.arange(0, round(seconds * room.scenario.fps), step)
    outlines = [outlines_of(room.frame(start + int(i)).mask(camera)) for i in indices]
    return Clip(room.scenario.size, indices / room.scenario.fps, outlines)


def segmented_clip(room, camera, start=0, seconds=20, step=2, background=True):
    """The same from rendered images, against the empty room or against their own median."""
    indices = range(0, round(seconds * room.scenario.fps), step)
    frames = [(i / room.scenario.fps, room.frame(start + i).image(camera)) for i in indices]
    stage = CameraStage(CameraSettings(scale=1))
    samples = [image for _, image in frames[:: max(1, len(frames) // 24)]]
    stage.train(room.backgrounds(camera) if background else [median_image(samples)])
    return segment(stage, frames)[0]


def errors(found, truth, levelled=True):
    """Each camera's metres and degrees from the truth.

    If `levelled`, the found frame may first turn about z and slide over the floor, which a walk
    leaves open. Floor, tilt and scale are never fitted.
    """
    ours, theirs = (np.array([c.pose.position for c in cameras]) for cameras in (found, truth))
    turn = np.eye(3)
    if levelled:
        a, b = ((p[:, 0] + 1j * p[:, 1]) for p in (ours, theirs))
        yaw = np.angle(np.vdot(a - a.mean(), b - b.mean()))
        turn = cv2.Rodrigues(np.array([0, 0, yaw]))[0]
        ours = ours @ turn.T
        ours[:, :2] += (theirs - ours).mean(0)[:2]
    turns = [t.pose.R @ turn @ f.pose.R.T for f, t in zip(found, truth, strict=True)]
    degrees = [np.degrees(np.linalg.norm(cv2.Rodrigues(each)[0])) for each in turns]
    return np.linalg.norm(ours - theirs, axis=1), np.array(degrees)


def write_walk(room, folder, starts, seconds=20, background=True):
    """Videos from each camera's start frame on. Returns a rig's data with lenses and no poses."""
    fps, cameras = room.scenario.fps, []
    for index, (camera, start) in enumerate(zip(room.cameras, starts, strict=True)):
        frames = (room.frame(int(start) + i).image(index) for i in range(round(seconds * fps)))
        _write_video(folder / f"{camera.name}.avi", frames, room)
        lens = camera.intrinsics
        intrinsics = {"width": lens.width, "height": lens.height, "K": lens.K.tolist()}
        intrinsics |= {"model": lens.model, "D": lens.D.tolist()}
        cameras.append(
            {"name": camera.name, "source": f"{camera.name}.avi", "intrinsics": intrinsics}
        )
        if background:
            _write_video(folder / f"{camera.name}_empty.avi", room.backgrounds(index), room)
            cameras[-1]["background"] = f"{camera.name}_empty.avi"
    return {"cameras": cameras}


def pose_entry(camera):
    return {"R": camera.pose.R.tolist(), "t": camera.pose.t.tolist()}


def _write_video(path, images, room):
    codec, scenario = cv2.VideoWriter.fourcc(*"MJPG"), room.scenario
    video = cv2.VideoWriter(str(path), cv2.CAP_OPENCV_MJPEG, codec, scenario.fps, scenario.size)
    for image in images:
        video.write(image)
    video.release()


def watched_clips(cameras, clips):
    """What `watch` returns for rig cameras whose footage gave these clips."""
    return [
        Watched(camera, clip, clip.mask(0), clip.mask(0), None, False)
        for camera, clip in zip(cameras, clips, strict=True)
    ]
