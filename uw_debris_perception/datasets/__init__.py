"""Labeled datasets: COCO and YOLO readers and writers, and the class table."""
