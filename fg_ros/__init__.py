"""Thin ROS 2 nodes around the stages. The only package that imports ROS.

- `nodes/` has one module for each executable.
- `graph` says which of them a rig needs. `launching` makes launch actions of that, each started by
  `executable`; `supervisor` forks them for `fg3d live`. Both end in `process`.
- `node` is their base class, with `parameters`, `diagnostics`, `watchdog`, `matched` and
  `ownership`.
- The camera node also uses `camera_services`, `camera_health`, `model_store` and `blob_tracker`.
- The fusion node also uses `camera_link`, `calibrations`, `fusion_health` and `outputs`.
"""
