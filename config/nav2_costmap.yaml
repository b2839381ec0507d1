# Nav2 with fg3d: merge this into your Nav2 parameters. docs/nav2.md gives the reasons.
#
# In the rig file:
#   world_frame: map
#   robots:     # Otherwise the robot is its own obstacle.
#   - {name: base, base: tf, footprint: [[0.3, 0.2], [-0.3, 0.2], [-0.3, -0.2], [0.3, -0.2]], height_m: 0.5}
#   settings: {floor.max_height_m: 0.7}     # The robot's height and a margin, as below.

local_costmap:
  local_costmap:
    ros__parameters:
      rolling_window: true  # A static layer would resize a costmap that does not roll.
      # fg3d_floor goes first and overwrites; your own layers then add to it by their maximum.
      plugins: [fg3d_floor, voxel_layer, fg3d_watchdog, inflation_layer]
      use_maximum: false
      # The floor's unknown, -1, is read as 255. With this it is lethal, not free.
      unknown_cost_value: 254
      lethal_cost_threshold: 100
      fg3d_floor:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /fg3d/floor
        map_subscribe_transient_local: true
        footprint_clearing_enabled: false  # It would clear in odom's coordinates, not the map's.
      voxel_layer:  # Your lidar's layer, with its other keys as they are.
        plugin: nav2_costmap_2d::VoxelLayer
        combination_method: 1
      # A static layer never expires. This one marks nothing, but stops the controller when fg3d does.
      fg3d_watchdog:
        plugin: nav2_costmap_2d::ObstacleLayer
        combination_method: 1
        footprint_clearing_enabled: false
        observation_sources: fg3d
        fg3d:
          data_type: PointCloud2
          topic: /fg3d/obstacles
          marking: true
          clearing: false
          min_obstacle_height: 100.0
          max_obstacle_height: 100.0
          expected_update_rate: 0.5  # Seconds, despite its name.
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer

# The cloud in a layer that forgets. It needs the package spatio_temporal_voxel_layer.
global_costmap:
  global_costmap:
    ros__parameters:
      plugins: [static_layer, obstacle_layer, fg3d_cloud, inflation_layer]
      static_layer:
        plugin: nav2_costmap_2d::StaticLayer
      obstacle_layer:  # Your lidar's layer.
        plugin: nav2_costmap_2d::ObstacleLayer
      fg3d_cloud:
        plugin: spatio_temporal_voxel_layer/SpatioTemporalVoxelLayer
        enabled: true
        voxel_decay: 0.3  # Seconds.
        decay_model: 0  # Linear.
        voxel_size: 0.05
        combination_method: 1  # The maximum of this and the other layers.
        track_unknown_space: true  # Or its empty cells would make the map's unknown free.
        observation_sources: fg3d
        fg3d:
          data_type: PointCloud2
          topic: /fg3d/obstacles
          marking: true
          clearing: false
          clear_after_reading: true
          obstacle_range: 100.0  # Counted from the origin of the cloud's frame.
          min_obstacle_height: 0.0
          max_obstacle_height: 0.7
          expected_update_rate: 0.5
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer

# Add fg3d to your own sources; your polygons then act on its points too.
collision_monitor:
  ros__parameters:
    observation_sources: [scan, fg3d]
    fg3d:
      type: pointcloud
      topic: /fg3d/obstacles
      min_height: 0.0
      max_height: 0.7
      source_timeout: 0.5  # An older cloud stops the robot. At 0 it would serve for ever.
      enabled: true
