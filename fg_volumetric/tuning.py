"""Fusion's tuning constants. What users may change is in fg_core/settings/fusion.py."""

from typing import NamedTuple


class FusionTuning(NamedTuple):
    """Each constant with its unit and reason. Levels are probabilities × 255."""

    longest_step_s: float = 0.5
    """A gap between sets counts as at most this, so that one stall learns nothing wholesale."""
    learning_period_s: float = 0.19
    """Fusion learns about each view five times a second, which spares work. One camera's occlusion
    map is applied each time, in turn."""
    swamped_share: float = 0.8
    """A view with this mean probability has lost its background, whether or not it says so."""

    # Geometry
    cell_m: float = 0.06
    """A cell is about this wide at a camera's median distance: a quarter of a head."""
    cell_columns: tuple[int, int] = (100, 200)
    """Within about this many across an image, which serves table tops and halls too."""
    voxel_cells: float = 1.5
    """A voxel appears at most about this many cells wide, so that drawing one is quick."""
    least_depth_share: float = 0.2
    """A fisheye sees points beside it, whose z is near 0. Depth is at least this share of range."""
    splat_reach: float = 0.2
    """A splat (7.5) reaches past its block by at most this share of the block's width."""

    # Classification
    occupancy_range: tuple[float, float] = (0.001, 0.1)
    """The measured shape prior is kept in this range, so that an empty room can fill again."""
    sum_rule_prior: float = 0.5
    """The least prior of a view for the sum rules, which call nothing shape under a real one."""
    pixels_per_voxel: int = 3
    """A voxel's pixels count as this many independent ones, whose likelihood ratios multiply."""
    least_detectability: int = 128
    """Where an object would more likely be missed than found, background is no vote."""
    background_level: int = 64
    """Only a pixel below this is a view of background that can show space to be free."""
    solid_share: float = 0.75
    """Silhouettes lose their outlines, so an object leaves a pocket of this share of its side."""
    least_seeds: int = 8
    """Fewer voxels than this, on which views disagree, are noise on outlines."""
    most_missing_share: float = 0.34
    """At most this share of a recovered voxel's views may see background; more makes ghosts."""

    # Patches on the floor and the sides
    body_depth_m: float = 0.25
    """Between a body and a patch on the wall behind it, this much is kept as body."""
    low_m: float = 0.12
    """Higher than this, a column on the floor could be someone who has fallen."""
    low_patch_share: float = 0.74
    """Below `low_m` and on walls, a patch must explain this share of the views: all but 1 in 4."""
    least_patch_cells: int = 30
    """A smaller patch makes no ghost worth the search."""
    edge_on_m: float = 0.5
    """A camera this near a side's plane sees a patch on it only as a sliver."""

    # The planar filter
    moved_m: float = 0.4
    """A component that has travelled this far is an object: slides and shadows stay in place."""
    stopped_m: float = 0.1
    """A component whose centre stays within this has stopped."""
    stopped_s: float = 0.4
    """A component is examined each time that it has stopped for this long."""
    fastest_m_per_s: float = 4.0
    """A faster step of a component's centre is a merge or a change of slide, and no travel."""
    same_size_range: tuple[float, float] = (0.7, 1.4)
    """A component whose size changes by a factor outside this has merged or split."""
    off_floor_m: float = 0.3
    """What reaches lower than this stands on the floor, and is never examined."""
    at_wall_m: float = 0.2
    """What is left of a slide that each view has partly learned lies this near its wall."""
    near_wall_m: float = 1.0
    """A patch outside the volume leaves a hull that starts this near a side."""
    beyond_m: float = 1.5
    """Planes up to this far outside a side are tried."""
    planar_share: float = 0.93
    """A component is planar if one plane explains this share. A sleeper reaches 0.9."""
    proven_share: float = 0.93
    """A patch on a declared occluder must explain this share: all but its outline."""
    plane_probes: int = 48
    """About this many voxels stand for a component."""
    plane_bearings: int = 24
    plane_offsets: int = 16
    """Upright planes are tried in this many directions, and each at this many depths."""

    # Feedback
    inside_level: int = 170
    outline_level: int = 135
    beside_level: int = 129
    """Feedback within the projected volume, on its outline, and on foreground next to it. Each is
    added to the camera's own evidence, so it says how much weak evidence joins the mask."""
    toe_or_shadow_level: int = 64
    """On the floor next to shape, only strong evidence is kept."""
    faint_level: int = 16
    """A cell with a lower mean holds no foreground worth an answer."""
    solid_level: int = 210
    """A cell with this mean is foreground throughout (calibrated levels end near 230), so
    protecting it adds no false pixel."""
    reach_cells: int = 3
    """Foreground this near to shape may be a thin part of it, or one outside the volume."""
    floor_margin_cells: int = 2
    """Cells this near the floor's edge may show something outside the volume."""
    patch_lasts_s: float = 5.0
    """For this long a cell is remembered as a patch, which other cameras may have learned."""
    unexplained_s: float = 0.8
    """Foreground that the volume does not explain is learned once it has stayed this long."""
    most_credit_s: float = 4.0
    """A cell that has been protected is spared for as long again, up to this."""

    # Camera reliability
    disagreement_s: float = 0.7
    error_rate_s: float = 5.0
    """Time constants: a fault should show within a second, and error rates should be steady."""
    least_volume_cells: int = 15
    """With less of the volume in its view, nothing is concluded about a camera."""
    miss_rate_range: tuple[float, float] = (0.03, 0.4)
    false_alarm_rate_range: tuple[float, float] = (0.01, 0.4)
    """Errors are systematic, so a clean record earns only so much."""
    covered_miss_share: float = 0.85
    """A camera that misses this much of the volume is covered or frozen. Furniture hides less."""
    bumped_miss_share: float = 0.1
    bumped_overhang: float = 0.2
    """A camera that passes both sees things in the wrong place."""
    distrust_after_s: float = 2.0
    """A camera loses its vote once it has looked faulty for this long: longer than someone takes to
    pass close before it."""
    trust_again_below: float = 0.5
    """It regains its vote below this share of the limits, so that it does not flap."""

    # Occlusion maps
    occlusion_after_s: float = 1.0
    """A cell shows an occluder once it has hidden shape this long. Camouflage passes sooner."""
    occluder_gone_s: float = 0.6
    """It is forgotten after unexplained foreground for this long: longer than a passing shadow."""
    occluder_ahead_m: float = 0.3
    """An occluder stands at least this far in front of the legs that reveal it."""
    seen_depth_m: float = 0.15
    """Where shape has been seen, the view is clear this far into it."""
    clear_decay_m_per_s: float = 0.5
    """How fast misses wear down the depth to which a cell has been seen to be clear."""


TUNING = FusionTuning()
