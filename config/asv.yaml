# A starting point for a surface vehicle. Measure your own: these values have not been tried on one.
# docs/model.md gives the accuracy of the built-in model. Expect to fine-tune it for your water.
/**/detector:
  ros__parameters:
    max_rate: 10.0
    # The built-in model gives floating litter low scores. Remove this for a model trained on your water.
    confidence: 0.15
    # Ignore the sky and the shore:
    # mask: 0,0,1,0.25

# The geometry, for both the localizer and the surveyor.
/**:
  ros__parameters:
    # On the surface, the surveyor's motion_model is `drifting`.
    plane: surface
    # How far the water is above the origin of the odometry's child frame. Negative if that is on deck.
    waterline: 0.0
    # If /tf doesn't give the camera's pose:
    # mounting: 0.4,0,0.6,0,25,0

/**/surveyor:
  ros__parameters:
    # Seconds after which an unseen item leaves `items`.
    item_timeout: 30.0
