# Every parameter at its default. Copy this file, and launch with params_file:=YOUR_COPY
# Written by environment/write_reference.py from the settings' definitions.

/**/detector:
  ros__parameters:
    # `uwad-net`, a model directory, or an Ultralytics .onnx or .pt file. Empty is `uwad-net`.
    model: ""
    # The network's longer side. More finds smaller items, slower. 0 means the model's own. From 0 to 2048.
    input_size: 0
    # `openvino` (CPU), `onnxruntime` (TensorRT, CUDA or CPU), `cuda` (torch), or `auto`: the fastest that agrees with
    # `openvino`.
    runtime: "auto"
    # Inference threads. 0 means one for each core. From 0 to 256.
    threads: 0
    # A YAML file that maps the class names of a model or dataset to labels. It extends the built-in table.
    classes: ""
    # The lowest score kept. More gives fewer false alarms. Unset, the model's own. From 0 to 1.
    # confidence: VALUE
    # Boxes with a higher IoU are one object. More keeps items in a heap apart. From 0 to 1.
    overlap: 0.5
    # Also run on this many overlapping tiles along the frame's longer side. More finds more distant items, and takes
    # about tiles² + 1 times as long. 1 runs on the whole frame only. From 1 to 8.
    tiles: 1
    # Areas to ignore, such as the gripper: `left,top,right,bottom` from 0 to 1, with `;` between.
    mask: ""
    # How long an unseen object keeps its id. More bridges longer gaps. From 0 to 60.
    track_seconds: 5.0
    # Configure and activate at once. Turn it off under a lifecycle manager.
    autostart: true
    # Seconds without a frame before the node warns. From 0.1 to 3600.
    camera_timeout: 2.0
    # Seconds on one frame before the node counts as hung and breaks its bond. From 0.01 to 3600.
    hang_timeout: 20.0
    # The most frames to process a second. Less leaves more CPU. 0 means no limit. From 0 to 1000.
    max_rate: 0.0

/**/enhancer:
  ros__parameters:
    # `uwad-net`, a model directory, or an Ultralytics .onnx or .pt file. Empty is `uwad-net`.
    # model: ""
    # The network's longer side. More finds smaller items, slower. 0 means the model's own. From 0 to 2048.
    # input_size: 0
    # `openvino` (CPU), `onnxruntime` (TensorRT, CUDA or CPU), `cuda` (torch), or `auto`: the fastest that agrees with
    # `openvino`.
    runtime: "auto"
    # Inference threads. 0 means one for each core. From 0 to 256.
    threads: 0
    # Configure and activate at once. Turn it off under a lifecycle manager.
    autostart: true
    # Seconds without a frame before the node warns. From 0.1 to 3600.
    camera_timeout: 2.0
    # Seconds on one frame before the node counts as hung and breaks its bond. From 0.01 to 3600.
    hang_timeout: 20.0
    # The most frames to process a second. Less leaves more CPU. 0 means no limit. From 0 to 1000.
    max_rate: 0.0

/**/localizer:
  ros__parameters:
    # Where litter lies: on the `bed`, found by the range, or on the `surface`.
    # plane: "bed"
    # On the surface: the water's height above the vehicle's origin, in metres. From -20 to 20.
    # waterline: 0.0
    # The vehicle's usual height above the bed in metres, used without a range. 0 means unknown. From 0 to 100.
    # altitude: 0.0
    # The bed's depth in metres, used with the vehicle's depth without a range. 0 means unknown. From 0 to 11000.
    # bed_depth: 0.0
    # The camera on the vehicle, in place of tf: `x,y,z,roll,pitch,yaw` in metres and degrees. All zeros looks forward,
    # and a pitch of 90 looks down.
    # mounting: ""
    # A camera_calibration YAML file, in place of CameraInfo.
    # calibration: ""
    # Horizontal degrees in the water, for a camera with no calibration. 0 means unknown. From 0 to 170.
    # field_of_view: 0.0
    # Whether images are `raw` or `rectified`. `auto` takes topics like `image_rect` as rectified.
    # rectification: "auto"
    # Seconds from an image's stamp to the navigation's time. Negative if video lags. From -4e+09 to 4e+09.
    # time_offset: 0.0
    # The longest gap in seconds to interpolate poses and ranges across, except for slow sensors. From 0.01 to 60.
    # navigation_timeout: 1.5
    # Rays that meet the plane at fewer degrees get no range from it. 0 means 10 on the bed and 0.5 on the surface. From
    # 0 to 89.
    # min_ray_angle: 0.0
    # Horizontal metres from the camera within which the plane counts as searched. From 0.1 to 1000.
    # search_range: 10.0
    # Configure and activate at once. Turn it off under a lifecycle manager.
    autostart: true
    # Seconds without a frame before the node warns. From 0.1 to 3600.
    camera_timeout: 2.0
    # Seconds on one frame before the node counts as hung and breaks its bond. From 0.01 to 3600.
    hang_timeout: 20.0
    # A YAML file that maps another detector's class ids onto the labels.
    # classes: ""
    # The most seconds that detections wait for their depth image, or for the next odometry. From 0 to 60.
    sync_timeout: 0.1

/**/player:
  ros__parameters:
    # A bag's CameraInfo topic, if it is not the camera's sibling.
    camera_info_topic: ""
    # A bag's Odometry topic, if it has several.
    odom_topic: ""
    # A bag's NavSatFix topic, if it has several.
    fix_topic: ""
    # A bag's Range topic to the bed, if it has several.
    range_topic: ""
    # Configure and activate at once. Turn it off under a lifecycle manager.
    autostart: true
    # Seconds without a frame before the node warns. From 0.1 to 3600.
    camera_timeout: 2.0
    # Seconds on one frame before the node counts as hung and breaks its bond. From 0.01 to 3600.
    hang_timeout: 20.0
    # A bag, a video, an image directory, or a udp:// or rtsp:// address.
    source: ""
    # A bag's camera topic, if it has several.
    topic: ""
    # The speed of replay. 1 is as recorded. From 0.01 to 100.
    rate: 1.0
    # Start again at the end.
    loop: false
    # The number of image subscribers to wait for before replaying. From 0 to 100.
    # readers: 1
    # The optical frame of a source that is not a bag.
    frame_id: "camera"

/**/surveyor:
  ros__parameters:
    # Where litter lies: on the `bed`, found by the range, or on the `surface`.
    plane: "bed"
    # On the surface: the water's height above the vehicle's origin, in metres. From -20 to 20.
    waterline: 0.0
    # The vehicle's usual height above the bed in metres, used without a range. 0 means unknown. From 0 to 100.
    altitude: 0.0
    # The bed's depth in metres, used with the vehicle's depth without a range. 0 means unknown. From 0 to 11000.
    bed_depth: 0.0
    # The camera on the vehicle, in place of tf: `x,y,z,roll,pitch,yaw` in metres and degrees. All zeros looks forward,
    # and a pitch of 90 looks down.
    mounting: ""
    # A camera_calibration YAML file, in place of CameraInfo.
    calibration: ""
    # Horizontal degrees in the water, for a camera with no calibration. 0 means unknown. From 0 to 170.
    field_of_view: 0.0
    # Whether images are `raw` or `rectified`. `auto` takes topics like `image_rect` as rectified.
    rectification: "auto"
    # Seconds from an image's stamp to the navigation's time. Negative if video lags. From -4e+09 to 4e+09.
    time_offset: 0.0
    # The longest gap in seconds to interpolate poses and ranges across, except for slow sensors. From 0.01 to 60.
    navigation_timeout: 1.5
    # Rays that meet the plane at fewer degrees get no range from it. 0 means 10 on the bed and 0.5 on the surface. From
    # 0 to 89.
    min_ray_angle: 0.0
    # Horizontal metres from the camera within which the plane counts as searched. From 0.1 to 1000.
    search_range: 10.0
    # How long a track needs a box in half of the frames to be an item. More gives fewer false ones. From 0 to 60.
    confirm_seconds: 0.3
    # Unless 0, the boxes within twice as many frames that make an item, in place of `confirm_seconds`. From 0 to 1000.
    confirm_frames: 0
    # Meters within which two positions are one item. Uncertain positions merge from further apart. From 0 to 100.
    merge_distance: 0.5
    # Whether litter is `static` or `drifting`. With `auto`, it drifts if `plane` is `surface`.
    motion_model: "auto"
    # Configure and activate at once. Turn it off under a lifecycle manager.
    autostart: true
    # Seconds without a frame before the node warns. From 0.1 to 3600.
    camera_timeout: 2.0
    # Seconds on one frame before the node counts as hung and breaks its bond. From 0.01 to 3600.
    hang_timeout: 20.0
    # Each survey gets a new dated directory in here.
    output_dir: "~/uw_debris_surveys"
    # A survey's directory to continue, in place of a new one.
    resume: ""
    # With several cameras: the sub-namespaces of their topics, as in `left,right`.
    cameras: ""
    # A YAML file that maps another detector's class ids onto the labels.
    classes: ""
    # Seconds after which an unseen drifting item leaves `items`. From 0.1 to 86400.
    item_timeout: 30.0
