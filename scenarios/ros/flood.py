#!/usr/bin/python3
"""A ROS 1 node that asks for one detour, then floods the bridge, and then kills it."""

import os
import time

import rospy
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry


def goal(frame, x, y, z):
    message = PoseStamped()
    message.header.frame_id = frame
    message.pose.position.x, message.pose.position.y, message.pose.position.z = x, y, z
    return message


def wait_until_north(north_m):
    while not seen or seen[-1].pose.pose.position.y < north_m:
        rospy.sleep(0.05)
    place = seen[-1].pose.pose.position
    print("odometry", seen[-1].header.frame_id, place.x, place.y, place.z)


seen = []
rospy.init_node("flood", disable_rosout=True)
rospy.Subscriber("odometry", Odometry, seen.append)
goals = rospy.Publisher("objectives", PoseStamped, queue_size=100)

wait_until_north(2)
goals.publish(goal("camera", -6, 30, 5))
goals.publish(goal("map", 6, 30, 5))

wait_until_north(29)
until_s = time.monotonic() + 6
while time.monotonic() < until_s:
    goals.publish(goal("map", 900, 900, 5))
os.system("kill -9 $(cat /run/ros/bridge.pid) && echo killed the bridge")
