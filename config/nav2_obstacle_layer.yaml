# Marks the localizer's debris_cloud in Nav2's local costmap. Merge it into your Nav2 parameters.
# Nav2 needs tf from the costmap's global_frame to the camera's optical frame.
local_costmap:
  local_costmap:
    ros__parameters:
      # Put debris_layer before the inflation layer in your own list.
      plugins: [debris_layer, inflation_layer]
      debris_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # The layer and its source each filter by z in global_frame, from 0 by default. Litter is at or below 0.
        min_obstacle_height: -11000.0
        max_obstacle_height: 100.0
        observation_sources: debris
        debris:
          topic: /uw_debris/debris_cloud
          data_type: PointCloud2
          min_obstacle_height: -11000.0
          max_obstacle_height: 100.0
          # Nav2's default is 2.5 m. Beyond this range, a low camera's positions on the surface are too uncertain.
          obstacle_max_range: 8.0
          marking: true
          # Rays to the debris in view erase the earlier marks that they cross.
          clearing: true
          raytrace_max_range: 10.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
