"""Mirrors topics between Bulkhead and ROS. It runs on the guest's Linux, and is not trusted."""
