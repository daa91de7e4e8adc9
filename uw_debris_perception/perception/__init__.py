"""Enhancement, detection and tracking: a `Frame` goes in, `Detections` come out."""
