"""Robots' shapes and kinematics, against yourdfpy's and trimesh's."""

import io

import numpy as np
import pytest
import trimesh
import yourdfpy
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from fg_core.errors import InputError
from fg_core.rig.robot_entry import RobotEntry
from fg_core.robots import Robots
from fg_core.robots.spheres import cover

GRIPPER = """<?xml version="1.0" encoding="UTF-8"?>
<robot name="gripper">
  <!-- A palm on a slanted hinge, and fingers that mimic each other. -->
  <link name="mount"/>
  <link name="palm"><collision><origin xyz="0 0 0.1" rpy="0.2 0 0.4"/>
    <geometry><box size="0.1 0.05 0.2"/></geometry></collision></link>
  <link name="left"><collision><geometry><cylinder radius="0.02" length="0.1"/></geometry>
    </collision></link>
  <link name="right"><visual><geometry><sphere radius="0.03"/></geometry></visual></link>
  <link name="dial"/>
  <joint name="finger_b" type="prismatic"><parent link="palm"/><child link="right"/>
    <origin xyz="0 0 0.3"/><axis xyz="0 1 0"/><mimic joint="finger" multiplier="-2" offset="0.01"/>
    <limit lower="-0.3" upper="0.3" effort="1" velocity="1"/></joint>
  <joint name="hinge" type="revolute"><parent link="mount"/><child link="palm"/>
    <origin xyz="0.1 0.2 0.3" rpy="0.3 -0.5 1"/><axis xyz="0 0.6 0.8"/>
    <limit lower="-3" upper="3" effort="1" velocity="1"/></joint>
  <joint name="finger" type="prismatic"><parent link="palm"/><child link="left"/>
    <origin xyz="0 0 0.3"/><axis xyz="0 1 0"/><limit lower="0" upper="0.1" effort="1" velocity="1"/>
    </joint>
  <joint name="unused" type="continuous"><parent link="mount"/><child link="dial"/></joint>
</robot>"""
ORIGIN = {"position": [0, 0, 0]}


def robot(**keys):
    return Robots([RobotEntry(name="arm", **{"base": ORIGIN} | keys)])["arm"]


def gaps(points, spheres):
    return (np.linalg.norm(points[:, None] - spheres[:, :3], axis=2) - spheres[:, 3]).min(axis=1)


def assert_tight_cover(mesh, spheres, most_m=0.02):
    surface = np.concatenate([trimesh.sample.sample_surface(mesh, 20000, seed=0)[0], mesh.vertices])
    assert gaps(surface[-3000:], spheres).max() <= 0
    away = surface[:500] + np.random.default_rng(0).normal(0, 0.3, (500, 3))
    true = cKDTree(surface).query(away)[0]
    short = (true - gaps(away, spheres))[true > 0.15]
    assert short.min() >= 0 and short.max() <= most_m


def one_link(geometry):
    shape = f"<collision><geometry>{geometry}</geometry></collision>"
    return f'<robot name="r"><link name="body">{shape}</link></robot>'


def test_spheres_follow_the_links_of_a_urdf():
    turn = Rotation.from_rotvec([0.3, 0.2, 1.0])
    arm = robot(urdf=GRIPPER, base={"position": [1, 2, 3], "orientation": turn.as_quat().tolist()})
    assert sorted(arm.model.joint_names) == ["finger", "hinge"]
    positions = {"hinge": 1.1, "finger": 0.08}
    arm.add_joints(0.0, positions)
    reference = yourdfpy.URDF.load(
        io.BytesIO(GRIPPER.replace("visual", "collision").encode()),
        build_collision_scene_graph=True,
        load_collision_meshes=True,
    )
    reference.update_cfg(positions)
    mesh = reference.collision_scene.to_mesh()
    mesh.vertices = turn.apply(np.array(mesh.vertices)) + np.array([1, 2, 3])
    assert_tight_cover(mesh, arm.pose(0.0).spheres)


def test_a_hollow_is_not_filled_and_a_leaking_mesh_is():
    ring = trimesh.creation.torus(0.25, 0.04)
    found = cover(ring.triangles[1:])
    assert_tight_cover(ring, found.spheres)
    assert gaps(np.zeros((1, 3)), found.spheres) > 0.19
    assert len(found.spheres) < 150
    from_centre_line = np.hypot(np.hypot(*found.probes[:, :2].T) - 0.25, found.probes[:, 2])
    assert (from_centre_line + found.probes[:, 3] < 0.047).all()


def test_a_footprint_a_load_and_padding():
    outline = [[-0.2, -0.1], [0.2, -0.1], [0.2, 0.1], [-0.2, 0.1]]
    load = {"size": [0.2, 0.1, 0.1], "position": [0, 0, 0.5]}
    spheres = robot(footprint=outline, height_m=0.2, carries=[load], padding_m=0.05).pose(0).spheres
    points = np.array([[0.5, 0, 0.1], [0, 0, 0.85], [0, 0, -0.3]])
    assert gaps(points, spheres) == pytest.approx([0.24] * 3, abs=0.01)


@pytest.mark.parametrize("where", ["beside", "installed", "given", "relative", "file", "collada"])
def test_meshes_are_found_and_scaled(tmp_path, monkeypatch, where):
    package = tmp_path / ("src/kit" if where in ("beside", "relative") else "install/share/kit")
    package.mkdir(parents=True)
    (tmp_path / "src/site").mkdir(parents=True)
    cube = trimesh.creation.box(extents=[100] * 3)
    cube.export(package / "a cube.stl")
    keys = {"packages": {"kit": str(package)}} if where == "given" else {}
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install") * (where == "installed"))
    address = {"relative": "../kit/a cube.stl", "file": (package / "a cube.stl").as_uri()}
    mesh = f'filename="{address.get(where, "package://kit/a cube.stl")}" scale="1e-3 1e-3 2e-3"'
    if where == "collada":
        text = cube.export(file_type="dae").decode()
        text = text.replace("<up_axis>", '<unit name="mm" meter="0.001"/><up_axis>')
        (package / "cube.dae").write_text(text)
        mesh = f'filename="{package}/cube.dae" scale="1 1 2"'
    (tmp_path / "src/site/r.urdf").write_text(one_link(f"<mesh {mesh}/>"))
    spheres = robot(urdf=str(tmp_path / "src/site/r.urdf"), **keys).pose(0).spheres
    assert gaps(np.eye(3), spheres) == pytest.approx([0.94, 0.94, 0.89], abs=0.01)


@pytest.mark.parametrize(
    ("urdf", "message"),
    [
        (GRIPPER[:900], "no well-formed XML"),
        ('<robot xmlns:xacro="http://ros.org/wiki/xacro"><xacro:arm/></robot>', "expand it first"),
        ("<sdf/>", "one <robot> element"),
        ('<robot name="r"><link name="a"/></robot>', "no link has"),
        (GRIPPER.replace('parent link="palm"', 'parent link="plam"'), "one tree"),
        (GRIPPER.replace('<parent link="mount"/>', ""), "incomplete"),
        (GRIPPER.replace('"continuous"', '"floating"'), "joint unused: the type floating"),
        (GRIPPER.replace('joint="finger"', 'joint="finger_b"'), "mimics finger_b"),
        (GRIPPER.replace("0 0.6 0.8", "0 0 0"), "axis"),
        (one_link('<box size="100 200 500"/>'), "link body: it measures 500 m"),
        (one_link('<sphere radius="nan"/>'), "link body"),
        (one_link('<mesh filename="package://kit/a.stl"/>'), "packages: {kit: "),
        (one_link(f'<mesh filename="{__file__}"/>'), "no mesh that can be read"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_urdf_is_refused_with_its_cause(urdf, message):
    with pytest.raises(InputError, match=message):
        robot(urdf=urdf)


def test_a_joint_that_nothing_publishes_can_be_fixed():
    arm = robot(urdf=GRIPPER)
    arm.add_joints(0.0, {"hinge": 0.5})
    assert arm.pose(0.0).reason == "/joint_states has not given finger"
    arm.add_joints(0.0, {"finger": 0.07})
    fixed = robot(urdf=GRIPPER, fixed_joints={"finger": 0.07})
    fixed.add_joints(0.0, {"hinge": 0.5})
    np.testing.assert_allclose(fixed.pose(0.0).spheres, arm.pose(0.0).spheres, atol=1e-12)
