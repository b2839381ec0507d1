"""The constants of `fg3d calibrate`, `check` and `lens`. Pixels are those of the masks."""

from typing import NamedTuple


class SetupTuning(NamedTuple):
    """Each with its unit in its name, or none if it is a count or a ratio."""

    # Reading the footage
    max_fps: float = 16
    """Frames are thinned to this. A step still spans seven, and between them is interpolated."""
    fine_pixels: int = 500_000
    """The size of masks for calibration: at 4 m a pixel is then under a centimetre."""
    median_frames: int = 24
    """For a background from the footage itself. A walker covers a pixel in few of them."""
    speck_share: float = 2e-5
    """Of the image. Smaller regions are noise; a shoe that camouflage has parted is larger."""
    moved_share: float = 0.005
    """Of the image's width. The background model absorbs a smaller shift of the camera."""
    min_corners: int = 12
    """Fewer cannot outvote a person in telling whether the camera has moved."""

    # Finding the walker
    still_s: float = 3.0
    """Foreground that lasts longer is a screen, a light or someone standing, and is set aside."""
    max_covered_rim: float = 0.4
    """If more of its rim is foreground, a lasting region is the middle of a moving body."""
    min_walker_share: float = 3e-4
    """Of the image: a person some 25 pixels tall."""
    piece_reach: float = 1.5
    """In lengths of the largest piece: the gap to the head, if only the thighs are found."""
    min_piece_share: float = 0.015
    """Of the largest piece: a shoe."""
    min_clear_outline: float = 0.75
    """Share of the outline that must border on known background."""
    min_elongation: float = 1.6
    """Length over width. Below it, as from straight above, the axis may be the shoulders'."""
    company_share: float = 0.25
    """Foreground elsewhere of this share of the walker's area may be a second person."""
    max_company: float = 0.25
    """Share of the frames with such company. Reflections and changes of light give a tenth."""
    min_whole_frames: int = 15
    """A camera's tilt, roll and height need a few steps from head to foot."""

    # One camera's view of the floor
    up_directions: int = 1500
    """About 5° apart, which is well within the reach of the refinement."""
    pole_misfit: float = 0.06
    """Of the walker's length: the usual error of a pole, from stride and girth."""
    max_pole_misfit: float = 0.18
    """Three times that."""
    high_camera: float = 1.25
    """In heights of the walker. From higher up, the head alone gives a usable distance."""
    min_dip_deg: float = 3
    """A flatter ray meets a level plane too far off to tell where."""
    first_focal: float = 0.7
    """In image widths: a view of about 75°, between webcams and fisheyes."""
    first_focal_spread: float = 0.2
    """Of its logarithm."""
    max_zoom: float = 2.5
    """One step's estimate of a focal length is within this factor of the last."""
    overhead_dip_deg: float = 65
    """A camera that looks down more steeply cannot tell its focal length from its height."""
    overhead_focal: float = 0.45
    """In image widths, for such a camera: it must be wide to see a walk."""
    first_k1: float = 0.15
    """Half way from a fisheye to a pinhole."""
    k1_spread: float = 0.15
    """Which reaches both."""

    # Joining cameras
    max_offset_s: float = 10.0
    """How far apart videos may have been started by hand."""
    lag_step_s: float = 0.1
    """A walker moves 10 cm in it, less than the paths' errors."""
    step_s: float = 0.6
    """One step of a walk."""
    max_pace_m_s: float = 1.5
    """A faster change of place is an error of the path, and earns no more support."""
    first_path_misfit_m: float = 2.0
    """The loss between two paths starts this wide."""
    path_misfit_m: float = 0.4
    """And ends at the error of a path whose camera's tilt is 3° off."""
    misfit_cost: float = 0.3
    """Places that fit less well than this, from 0 to 1, count against a link."""
    low_camera_trust: float = 0.5
    """The weight of distances that are taken from the feet."""
    min_shared_walk_m: float = 0.5
    """Links with less support are not tried."""
    max_link_tries: int = 8
    """For each camera and round. It bounds the time that a refusal takes."""
    pair_steps: int = 12
    """Of the bundle adjustment that tests a link."""
    min_tangents: int = 50
    """A wrong link's 13 parameters can fit up to about 40 tangents."""
    overfit_tangents: int = 30
    """With many tangents, a wrong estimate fits up to this many more than by chance."""
    chance_fitting: float = 0.26
    """That chance, at most. Right estimates fit 0.4 to 0.95 of theirs."""
    min_support: float = 1.2
    """Times the tangents of a wrong estimate. A camera with fewer may be far off, unnoticed."""
    sure_support: float = 1.4
    """A link that fits this many times the tangents of a wrong one is taken at once."""

    # Bundle adjustment
    max_tangents: int = 8000
    """More add time, and nothing to the accuracy."""
    max_tangent_span_deg: float = 150
    """A body that spans more around the baseline nearly holds the epipole."""
    tangent_px: float = 0.7
    """The error of a good tangent, with room for real outlines."""
    fitting_px: float = 1.5
    """About twice that."""
    first_loss_width: float = 30
    """Times the usual errors: first poses are some degrees off."""
    second_loss_width: float = 4
    """After the floor has been levelled."""
    bundle_steps: int = 16
    """For each of those."""
    damping_deg: float = 10
    """A step turns a camera by no more than about this."""
    damping_m: float = 1
    """Nor moves it by more."""
    camera_height_spread_m: float = 0.15
    """The error of a height from one view."""
    margin_spread_px: float = 0.5
    """Outlines pass through the centres of edge pixels, half a pixel inside at most."""
    height_spread_m: float = 0.02
    """Of the crown and the lower sole about their planes."""
    height_weight: float = 0.3
    """Those errors follow the gait, and must not bend the epipolar geometry."""
    head_bob_m: float = 0.015
    """A walker's crown is on average this far below its full height."""

    # The floor
    min_crossing: float = 0.3
    """The sine of the angle between two rays, below which their meeting point is vague."""
    min_rise: float = 0.25
    """Steeper tangent planes hardly ever touch the head or a shoe."""
    head_radius_m: float = 0.09
    """An adult's."""
    shoe_radius_m: float = 0.03
    """Between a sole's sharp edge and a round toe."""
    level_reach: float = 0.25
    """In heights of the walker: how far from its plane a point is still considered."""
    max_floor_tilt_deg: float = 6
    """How far a floor that is roughly known may be tilted."""
    plane_band_m: float = 0.07
    """A stride lowers the crown, and lifts a shoe, by up to this."""
    crown_quantile: float = 0.85
    """The crown is at full height for about the rest of the time."""
    sole_quantile: float = 0.3
    """Over half of the points are on the planted shoe, and this is their middle."""
    plane_error_m: float = 0.002
    """What remains of the gait in those planes, however many points there are."""
    sway_deg: float = 0.9
    """The scale of the loss on the lean of the walker's axis in one image."""
    upright_deg: float = 0.45
    """The error of the vertical that all those axes give together."""
    min_plane_points: int = 15
    """On the head, and on the shoes."""

    # Errors and refusals
    error_samples: int = 64
    """They give an error to within a tenth of itself."""
    error_block_s: float = 1.5
    """Errors within one stride are taken as one."""
    scale_error: float = 0.006
    """Hair, posture and a height that is known to a centimetre."""
    floor_error_m: float = 0.007
    """The shape of the shoes."""
    min_walk_m: float = 4
    """Once across a room."""
    min_walk_width_m: float = 0.3
    """On a straight walk, the points of the head spread by its own width and some sway."""
    max_error_m: float = 0.25
    """Beyond this a person's hull is carved away, so the answer is refused."""
    max_error_deg: float = 2.5
    """The same, at a room's distances."""
    good_error_m: float = 0.06
    """Beyond this the report asks for a better walk."""
    good_error_deg: float = 1.0
    """Likewise."""

    # The user's frame
    usual_height_m: float = 1.72
    """Only to start from, when something else gives the scale."""
    max_scale_conflict: float = 0.05
    """Between the height and another measure of the scale: far more than either's error."""
    same_pose_misses: float = 10
    """A given pose is kept if it is within this many times the angle by which tangents miss."""
    same_offset_s: float = 0.01
    """A given offset is kept if it is within this: a centimetre of walking."""
    max_floor_gap_m: float = 0.3
    """Given poses that put the floor farther from z = 0 mean it to be there."""
    mark_px: float = 1.0
    """The error of a pixel that is read off a viewer."""
    mark_m: float = 0.005
    """The error of a tape measure."""
    min_mark_spread: float = 0.05
    """Width over length. Marks that are more nearly in line cannot show a mirrored frame."""
    max_mark_miss_m: float = 0.1
    """Several times the error of a walk and a mark together."""
    max_marks_error_m: float = 0.1
    """`check` notes a pose that its marks fix less well."""
    tag_px: float = 0.5
    """The error of a tag's corner."""
    max_tag_spread_m: float = 0.3
    """Between the places where cameras see the tag."""

    # The proposed volume
    volume_height_m: float = 2.2
    """A tall person, with a margin."""
    volume_voxels: int = 2_500_000
    """About 3 cm in an ordinary room."""
    walk_margin_m: float = 0.3
    """Nobody walks nearer to a wall."""
    volume_camera_share: float = 0.6
    """Without a walk, the volume is what this share of the cameras see."""
    min_room_m: float = 1.5
    """Cameras that are nearer to what they look at watch a table, not a floor."""

    # Silhouette coherence; pixels are those of the distance maps
    map_side_px: int = 320
    """A pixel is then about 0.2°."""
    coherence_frames: int = 30
    """From each camera."""
    coherence_lookups: int = 16_000
    """Rays times cameras."""
    depth_samples: int = 96
    """Along a ray through the volume: closer than a body is thick."""
    fine_depth_samples: int = 15
    """Around the best of those."""
    volume_margin: float = 0.05
    """Of each side. Feet reach below a floor that is slightly off."""
    nearest_share: float = 0.03
    """Of the volume's diagonal: nobody is nearer to a lens."""
    unseen_loss: float = 0.3
    """Of 1, for a camera that cannot see a point. Rays must not escape to where nobody looks."""
    coherence_px: float = 2.0
    """The scale of the loss: the error of real outlines."""
    first_coherence_px: float = 16.0
    """Where a fit starts: some 4°."""
    coherence_steps: int = 10
    """From the one to the other."""
    momentum: float = 0.4
    """The share of the last step that is added to the next."""
    pose_spread: float = 0.03
    """Of the volume's diagonal: how far a given position is expected to be off."""
    fine_lag_step_s: float = 0.04
    """A frame of usual video."""
    min_gain: float = 0.005
    """In mean loss. A camera that is rolled by 3°, or focal lengths 10% off, give more."""
    min_gain_share: float = 0.15
    """Of the loss before. Poor masks leave more to gain by chance."""
    survey_error_deg: float = 1.2
    """Carefully surveyed real cameras come out turned by up to half of this."""
    min_pose_gain: float = 0.02
    """For a smaller turn, or a move. Those cameras gain up to 0.013, and are left as they are."""
    min_further_gain: float = 0.005
    """For moving all cameras, once two poses have proved wrong."""
    simpler_gain_share: float = 0.8
    """A simpler repair is chosen if it gains this share of what the best one does."""
    min_focal_error: float = 0.03
    """Sound real rigs come out within a third of this."""
    min_offset_s: float = 0.03
    """A voxel of walking."""
    least_turn_deg: float = 0.2
    """The error that remains of a repaired turn, which no residual shows."""

    serious_gain: float = 0.03
    """`check` fails a pose whose repair gains this much: 1° in a room. Less is only noted."""
    serious_turn_deg: float = 1.5
    """Or one that is turned this far, as a roll may be with little loss."""
    serious_offset_s: float = 0.06
    """Over a frame of usual video: a swinging foot moves by its own length."""

    # Agreement of the visual hull
    coverage_voxels: int = 2_000_000
    """For the share of the volume that is seen, and its picture."""
    agreement_voxels: int = 600_000
    """About 4 cm in an ordinary room."""
    agreement_instants: int = 40
    """Spread over the footage."""
    cell_share: float = 0.38
    """A cell with this much foreground may hold a voxel's centre."""
    max_disagreement: float = 0.4
    """A camera is an outlier above this. A table that hides the legs gives about half of it."""
    min_explained: float = 0.5
    """Sound rigs explain over two thirds of their silhouettes, shadows and screens included."""
    chance_share: float = 0.05
    """Of the silhouettes: what unrelated views explain of each other."""

    # Boards
    min_board_corners: int = 9
    """In a view."""
    new_view_share: float = 0.04
    """Of the image's width: how far the board must have moved for a view to add anything."""
    min_board_views: int = 8
    """So that each fold of the jackknife still has six."""
    max_board_views: int = 50
    """OpenCV's time grows with their cube."""
    blurred_view: float = 3.0
    """A view with this many times the median residual is left out."""
    min_board_tilt_deg: float = 20
    """Between some two views. Parallel views cannot tell focal length from distance."""
    max_board_residual: float = 0.002
    """Of the image's width: several times that of a sound calibration."""
    good_coverage: float = 0.8
    """Share of the image's cells."""


TUNING = SetupTuning()
