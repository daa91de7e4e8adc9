"""Readers for the storage formats of ROS 1 and ROS 2 bags, and a writer."""
