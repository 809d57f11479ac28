#!/bin/sh
# As flood.py, for ROS 2. The peer is the first node.
peer=/lib/ros/nodes/1-peer
goals="$peer pub rt/objectives geometry_msgs::msg::dds_::PoseStamped_"

wait_until_north() {
    $peer echo rt/odometry nav_msgs::msg::dds_::Odometry_ 100000 |
        busybox awk -v north_m="$1" '$4 >= north_m { print; exit }'
}

wait_until_north 2
$goals 1 100 camera:-6:30:5 map:6:30:5

wait_until_north 29
timeout 7 $goals 100000000 0 map:900:900:5
kill -9 "$(cat /run/ros/bridge.pid)" && echo killed the bridge
