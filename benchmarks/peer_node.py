"""A baseline as a node: `python -m benchmarks.peer_node NAME MODEL_FILE SIZE --ros-args …`."""

import sys
from typing import Any

import numpy as np
import rclpy
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from benchmarks.peers import create_onnxruntime_predictor, create_ultralytics_predictor


def main(name: str, path: str, size: int) -> None:
    predict = (
        create_onnxruntime_predictor(path, size)
        if name == "B"
        else create_ultralytics_predictor(path, size, name == "A-all")
    )
    import cv2

    rclpy.init()
    node = rclpy.create_node("peer")
    publisher = node.create_publisher(Detection2DArray, "detections", 10)

    def publish_detections(message: Any, image_array: Any) -> None:
        array = Detection2DArray(header=message.header)
        for (left, top, right, bottom), score, label in predict(image_array):
            detection = Detection2D(results=[ObjectHypothesisWithPose()])
            detection.results[0].hypothesis.class_id = label
            detection.results[0].hypothesis.score = score
            detection.bbox.center.position.x = (left + right) / 2
            detection.bbox.center.position.y = (top + bottom) / 2
            detection.bbox.size_x = right - left
            detection.bbox.size_y = bottom - top
            array.detections.append(detection)
        publisher.publish(array)

    def on_raw(image: Any) -> None:
        publish_detections(image, np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3))

    def on_jpeg(image: Any) -> None:
        publish_detections(image, cv2.imdecode(np.frombuffer(image.data, np.uint8), cv2.IMREAD_COLOR))

    node.create_subscription(Image, "image_raw", on_raw, 1)
    node.create_subscription(CompressedImage, "image_raw/compressed", on_jpeg, 1)
    rclpy.spin(node)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
