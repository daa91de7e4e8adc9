# A starting point for a BlueROV2. Measure your own vehicle: these values have not been tried on one.
/**/player:
  ros__parameters:
    # BlueOS sends the main camera to this port of the topside computer. Only one program can listen on it,
    # so beside QGroundControl, add a second endpoint to the stream in BlueOS and put its port here.
    source: udp://0.0.0.0:5600

/**/detector:
  ros__parameters:
    max_rate: 15.0
    # With a gripper at the bottom of the image:
    # mask: 0.35,0.75,0.65,1

# The geometry, for both the localizer and the surveyor.
/**:
  ros__parameters:
    plane: bed
    # The low-light camera's nominal figure. A calibration made under water is better.
    field_of_view: 80.0
    # Frames are stamped on arrival, after encoding and the tether.
    time_offset: -0.2
    # The camera tilts, so publish its pose on /tf, or set this whenever the pilot tilts it:
    # mounting: 0.2,0,0,0,45,0
    # Without a Ping sonar, the camera's usual height above the bed, in meters:
    # altitude: 1.0
