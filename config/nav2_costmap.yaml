# Nav2 costmaps in which people leave no trails. Merge this into your Nav2 parameters.
#
# Nav2's obstacle layer clears cells only along rays from a sensor, and fg3d's cloud has no rays,
# so it would keep every place where somebody has been. Neither way below uses it.
#
# TF must join the rig's `world_frame` to the costmaps' frames. The simplest is `world_frame: map`.

# The floor grid as a second static layer. Every message replaces the one before.
# A static layer resizes a costmap that does not roll, so use this in the rolling one.
local_costmap:
  local_costmap:
    ros__parameters:
      rolling_window: true
      use_maximum: true  # fg3d's free cells must not erase what other layers have marked.
      plugins: [fg3d_floor, inflation_layer]  # List your own layers before these.
      fg3d_floor:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /fg3d/floor
        map_subscribe_transient_local: true
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer

# The cloud in a layer that forgets. It needs the package spatio_temporal_voxel_layer.
global_costmap:
  global_costmap:
    ros__parameters:
      plugins: [static_layer, fg3d_cloud, inflation_layer]
      static_layer:
        plugin: nav2_costmap_2d::StaticLayer
      fg3d_cloud:
        plugin: spatio_temporal_voxel_layer/SpatioTemporalVoxelLayer
        enabled: true
        voxel_decay: 0.3  # Seconds.
        decay_model: 0  # Linear.
        voxel_size: 0.05
        combination_method: 1  # The maximum of this and the other layers.
        observation_sources: fg3d
        fg3d:
          data_type: PointCloud2
          topic: /fg3d/occupied
          marking: true
          clearing: false
          clear_after_reading: true
          obstacle_range: 100.0  # Counted from the origin of the cloud's frame.
          min_obstacle_height: 0.05
          max_obstacle_height: 2.5
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
