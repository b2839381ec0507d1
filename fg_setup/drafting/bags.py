"""A first rig file from a bag."""

from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from fg_core.calibration.ros import intrinsics_from_info
from fg_core.camera import Camera
from fg_core.errors import InputError
from fg_core.rig.entries import safe_name
from fg_core.rig.schema import MAX_CAMERAS, MISSING
from fg_core.topics import info_topic
from fg_setup.drafting.proposal import Proposal
from fg_tools.bags.calibration import TfTree, header_frame
from fg_tools.bags.reader import IMAGE_TYPES, INFO_TYPE, Bag

_WORLD_NAMES = ("world", "map")


def draft_from_bag(path: Path) -> Proposal:
    """A rig that takes from the bag's CameraInfo and TF whatever they hold."""
    proposal = Proposal()
    with closing(Bag(path)) as bag:
        topics = _camera_topics(bag)
        tree = TfTree(bag)
        tree.read_all()
        optical = {topic: header_frame(bag, topic) for topic in topics}
        shared = Counter(above for frame in optical.values() for above in tree.ancestry(frame)[1:])
        world = max(
            shared, key=lambda f: (shared[f], f in _WORLD_NAMES, f == tree.root(f)), default=None
        )
        entries, cameras = [], []
        for name, topic in zip(_names(topics), topics, strict=True):
            entry: dict[str, Any] = {"name": name, "topic": topic}
            info = (
                bag.first(info_topic(topic)) if info_topic(topic) in bag.topics(INFO_TYPE) else None
            )
            lens = None
            with suppress(InputError):
                lens = intrinsics_from_info(info, "/image_rect" in topic) if info else None
            if lens is None:
                entry["intrinsics"] = MISSING
                proposal.notes.append(f"{name} has no usable CameraInfo: give its `intrinsics`.")
            placed = world in tree.ancestry(optical[topic])
            entry["pose"] = "tf" if placed else MISSING
            if not placed:
                proposal.notes.append(
                    f"{name} is not placed by the bag's TF: give its `pose`, or calibrate."
                )
            elif lens and world:
                cameras.append(Camera(name, lens, tree.pose(optical[topic], world)))
            entries.append(entry)
    proposal.add_volume(cameras)
    proposal.data |= {"world_frame": world or "world", "cameras": entries}
    return proposal


def _camera_topics(bag: Bag) -> list[str]:
    """One topic for each camera, the raw one for choice. Depth and our own images are none."""
    by_camera: dict[str, str] = {}
    for topic in sorted(bag.topics(*IMAGE_TYPES), key=lambda t: ("/image_rect" in t, len(t))):
        if "depth" not in topic.lower() and not topic.endswith(
            ("/probability", "/feedback", "/mask")
        ):
            has_info = info_topic(topic) in bag.types or "/image" in topic[1:]
            by_camera.setdefault(info_topic(topic) if has_info else topic, topic)
    if not 1 <= len(by_camera) <= MAX_CAMERAS:
        raise InputError(
            f"{bag.path} holds {len(by_camera)} cameras; a rig takes 1 to {MAX_CAMERAS}"
        )
    return sorted(by_camera.values())


def _names(topics: list[str]) -> list[str]:
    """The parts of each topic that the others do not all have."""
    parts = [topic.strip("/").removesuffix("/compressed").split("/") for topic in topics]
    common = set.intersection(*map(set, parts)) if len(parts) > 1 else set()
    names = [
        safe_name("_".join(p for p in each if p not in common and not p.startswith("image")))
        for each in parts
    ]
    distinct = len({name.lower() for name in names}) == len(names)
    return names if distinct else [f"cam{number + 1}" for number in range(len(names))]
