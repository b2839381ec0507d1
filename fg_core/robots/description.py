"""From a URDF, or a footprint, to a robot's model. Only this needs yourdfpy and trimesh."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import trimesh
import yourdfpy
from lxml import etree

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_core.rig.robot_entry import CarriedPart, RobotEntry
from fg_core.robots.meshes import find_mesh, read_triangles
from fg_core.robots.model import Joint, RobotModel
from fg_core.robots.spheres import Cover, cover
from fg_core.robots.tuning import TUNING
from fg_core.validation import suggestion, within

BASE_LINK = "base_link"
"""The one link of a robot that has a footprint in place of a URDF."""


def model_from_urdf(text: str, folder: Path, entry: RobotEntry) -> RobotModel:
    """The model of a URDF's text, whose meshes are looked for from `folder`."""
    urdf = _parse(text)
    root, joints = _joint_tree(urdf, entry.fixed_joints)
    covers = {}
    for link in urdf.links:
        # The cameras see a link that has no collision geometry all the same.
        if shapes := link.collisions or link.visuals:
            with within(f"link {link.name}"):
                covers[link.name] = _cover_link(shapes, folder, entry.packages)
    if not covers:
        raise InputError("no link has collision or visual geometry")
    spheres = {link: each.spheres for link, each in covers.items()}
    probes = {link: each.probes for link, each in covers.items()}
    if entry.is_fixed:
        probes = _travelling(root, joints, probes)
    return _model(root, joints, spheres, probes, entry)


def model_from_footprint(entry: RobotEntry) -> RobotModel:
    """The model of a base that fills its footprint from the floor up to its height."""
    assert entry.footprint and entry.height_m
    outline = shapely.Polygon(entry.footprint)
    if not outline.is_valid or not outline.area:
        raise InputError("the footprint crosses itself or has no area: list its corners in order")
    prism = trimesh.creation.extrude_polygon(outline, entry.height_m)
    middle = outline.representative_point()
    height = min(TUNING.chassis_height_m, entry.height_m / 2)
    probe = np.array([[middle.x, middle.y, height, outline.exterior.distance(middle)]])
    spheres = _checked_cover(prism.triangles).spheres
    return _model(BASE_LINK, [], {BASE_LINK: spheres}, {BASE_LINK: probe}, entry)


def _model(
    root: str,
    joints: Sequence[Joint],
    spheres: dict[str, Array],
    probes: Mapping[str, Array],
    entry: RobotEntry,
) -> RobotModel:
    """With the entry's carried parts and padding."""
    for part in entry.carries:
        link = part.link or root
        spheres[link] = np.concatenate([spheres.get(link, np.empty((0, 4))), _cover_part(part)])
    padded = {link: np.add(each, (0, 0, 0, entry.padding_m)) for link, each in spheres.items()}
    return RobotModel(root, joints, padded, probes)


def _travelling(
    root: str, joints: Sequence[Joint], probes: Mapping[str, Array]
) -> dict[str, Array]:
    """The probes that the joints can carry far. The others may be part of the background."""
    model, trials = RobotModel(root, joints, probes, {}), 16
    positions = np.random.default_rng(0).uniform(-1, 1, (trials, len(model.joint_names)))
    places = model.place(positions, np.array([np.eye(4)] * trials))
    far = iter(np.ptp(places, axis=0).max(axis=1) >= TUNING.least_probe_travel_m)
    return {link: rows[[next(far) for _ in rows]] for link, rows in probes.items()}


def _cover_part(part: CarriedPart) -> Array:
    box = trimesh.creation.box(extents=part.size)
    return _checked_cover(box.triangles + part.position).spheres


def _parse(text: str) -> Any:
    """yourdfpy's `Robot`. yourdfpy alone would pass over broken XML, and so lose links."""
    try:
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, encoding="utf-8")
        root = etree.fromstring(text.strip().encode(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"this is no well-formed XML: {error.msg}") from None
    tags = [element.tag for element in root.iter(etree.Element)]
    if any("xacro" in tag for tag in tags):
        raise InputError("this is a xacro file: expand it first, as in xacro arm.xacro > arm.urdf")
    if root.tag != "robot" or root.getroottree().docinfo.internalDTD is not None:
        raise InputError("a URDF is one <robot> element, with no DOCTYPE")
    try:
        stream = io.BytesIO(etree.tostring(root))
        return yourdfpy.URDF.load(stream, build_scene_graph=False, load_meshes=False).robot
    except KeyError as error:
        raise InputError(f"an element lacks its attribute {error}") from None
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"an element is incomplete or holds no numbers: {error}") from None


def _joint_tree(urdf: Any, fixed: Mapping[str, float]) -> tuple[str, list[Joint]]:
    """The root link, and the joints in an order in which each follows its parent's."""
    by_name = {joint.name: joint for joint in urdf.joints}
    for name in fixed:
        if name not in by_name:
            raise InputError(f"fixed_joints: no joint is named {name}. {suggestion(name, by_name)}")
    links = [link.name for link in urdf.links]
    roots = sorted(set(links) - {joint.child for joint in urdf.joints})
    if len(roots) != 1:
        raise InputError(f"one link must have no parent, not {len(roots)}: {', '.join(roots)}")
    reached, joints = list(roots), []
    for link in reached:
        for joint in urdf.joints:
            if joint.parent == link and joint.child not in reached:
                reached.append(joint.child)
                with within(f"joint {joint.name}"):
                    joints.append(_joint(joint, by_name, fixed))
    if sorted(reached) != sorted(links) or len(joints) != len(urdf.joints):
        raise InputError("the joints do not join the links into one tree: is a name misspelt?")
    return roots[0], joints


def _joint(joint: Any, by_name: Mapping[str, Any], fixed: Mapping[str, float]) -> Joint:
    rigid = Joint(joint.parent, joint.child, _origin(joint), name=joint.name)
    if joint.type == "fixed":
        return rigid
    if joint.type not in ("revolute", "continuous", "prismatic"):
        raise InputError(
            f"the type {joint.type} is not supported. Make the link that it carries the root, and "
            "give its pose as `base`."
        )
    length = np.linalg.norm(joint.axis)
    if joint.axis.shape != (3,) or not 0 < length < np.inf:
        raise InputError("its axis needs three numbers that are not all 0")
    driver, multiplier, offset, passed = joint, 1.0, 0.0, {joint.name}
    while mimic := driver.mimic:
        if mimic.joint not in by_name or mimic.joint in passed:
            raise InputError(f"it mimics {mimic.joint}, which is missing or mimics it in turn")
        passed.add(mimic.joint)
        offset, multiplier = offset + multiplier * mimic.offset, multiplier * mimic.multiplier
        driver = by_name[mimic.joint]
    ends = (joint.limit.lower, joint.limit.upper) if joint.limit else ()
    limit = max((abs(end or 0) for end in ends if joint.type != "continuous"), default=0)
    moves = driver.name not in fixed and driver.type != "fixed"
    return replace(
        rigid,
        axis=joint.axis / length,
        slides=joint.type == "prismatic",
        driver=driver.name if moves else None,
        multiplier=multiplier,
        offset=offset + multiplier * fixed.get(driver.name, 0.0),
        limit=limit or np.inf,
    )


def _origin(element: Any) -> Array:
    origin = np.eye(4) if element.origin is None else element.origin
    if not np.isfinite(origin).all():
        raise InputError("its origin is not finite")
    return origin


def _cover_link(shapes: Sequence[Any], folder: Path, packages: Mapping[str, str]) -> Cover:
    placed = []
    for shape in shapes:
        origin = _origin(shape)
        triangles = _triangles(shape.geometry, folder, packages)
        placed.append(triangles @ origin[:3, :3].T + origin[:3, 3])
    return _checked_cover(np.concatenate(placed))


def _triangles(geometry: Any, folder: Path, packages: Mapping[str, str]) -> Array:
    if mesh := geometry.mesh:
        if not mesh.filename or np.size(mesh.scale) not in (1, 3):
            raise InputError("a mesh needs a filename, and any scale needs three numbers")
        scale = 1.0 if mesh.scale is None else mesh.scale
        return read_triangles(find_mesh(mesh.filename, folder, packages)) * scale
    if box := geometry.box:
        if box.size.shape != (3,):
            raise InputError("the size of a box needs three numbers")
        return trimesh.creation.box().triangles * box.size
    if cylinder := geometry.cylinder:
        unit = trimesh.creation.cylinder(1.0, 1.0, sections=64).triangles
        return unit * (cylinder.radius, cylinder.radius, cylinder.length)
    return trimesh.creation.icosphere(3).triangles * geometry.sphere.radius


def _checked_cover(triangles: Array) -> Cover:
    size = np.ptp(triangles.reshape(-1, 3), axis=0).max()
    if not size <= TUNING.largest_link_m:
        raise InputError(f"it measures {size:,.0f} m. Is it in millimetres, with no scale?")
    return cover(triangles)
