"""Bags, logs, MAVLink and ROS messages in, typed events out, and the vehicle's state at any stamp."""
