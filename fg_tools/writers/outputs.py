"""The names of everything that the commands write into their output folders."""

SUMMARY = "summary.json"
CHECKSUMS = ".fg3d-checksums.json"

_RUN = (
    "resolved.yaml",
    "overview.png",
    "tracks.csv",
    "events.csv",
    "zones.csv",
    "lines.csv",
    "separation.csv",
    "frames.csv",
)
BY_COMMAND: dict[str, tuple[str, ...]] = {
    "run": _RUN,
    "demo": _RUN,
    "segment": ("resolved.yaml", "overview.png", "tracks.txt"),
    "still": ("resolved.yaml", "overview.png"),
    "check": ("overview.png", "coverage.png", "overlays"),
    "calibrate": ("rig.yaml", "report.txt", "overview.png", "coverage.png", "overlays"),
    "lens": ("lens.yaml", "coverage.png"),
    "record": ("rig.yaml", "videos"),
}
"""The files and folders that each command may write without being asked."""

ON_REQUEST = {
    "masks": "masks",
    "video": "video.mp4",
    "volumes": "volumes",
    "mesh": "meshes",
    "bag": "bag",
    "room": "room",
}
"""What each --save option writes."""

INSIDE = {
    "masks": r"({camera}/)?[0-9]{6,}\.png",
    "volumes": r"[0-9]{6,}\.npz",
    "meshes": r"[0-9]{6,}\.ply",
    "overlays": r"{camera}\.png",
    "videos": r"{camera}\.mkv",
    "bag": r"metadata\.yaml|bag(_0)?\.mcap",
    "room": r"rig\.yaml|arm\.urdf|(arm|shuttle|truth/tracks)\.csv|{camera}/(video|empty)\.avi",
}
"""For each output that is a folder, a regular expression for the files that fg3d puts in it."""

WRITTEN_WHOLE = ("bag", "room")
"""Folders whose writers refuse to share them with any other file."""
