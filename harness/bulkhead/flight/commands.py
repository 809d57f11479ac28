"""The mission commands that are not flown: those that may be left out, and why others may not."""

from bulkhead.flight.mission import Item

# An allowlist, so that a command of which we know nothing is refused.
_KEEPS_THE_PATH = {
    "camera": [
        "CAMERA_STOP_TRACKING", "DO_CONTROL_VIDEO", "DO_DIGICAM_CONFIGURE", "DO_DIGICAM_CONTROL",
        "DO_SET_CAM_TRIGG_DIST", "DO_SET_CAM_TRIGG_INTERVAL", "DO_TRIGGER_CONTROL",
        "IMAGE_START_CAPTURE", "IMAGE_STOP_CAPTURE", "OBLIQUE_SURVEY", "SET_CAMERA_FOCUS",
        "SET_CAMERA_MODE", "SET_CAMERA_SOURCE", "SET_CAMERA_ZOOM", "VIDEO_START_CAPTURE",
        "VIDEO_START_STREAMING", "VIDEO_STOP_CAPTURE", "VIDEO_STOP_STREAMING",
    ],
    "pointing": [
        "CONDITION_YAW", "DO_GIMBAL_MANAGER_CONFIGURE", "DO_GIMBAL_MANAGER_PITCHYAW",
        "DO_MOUNT_CONFIGURE", "DO_MOUNT_CONTROL", "DO_MOUNT_CONTROL_QUAT", "DO_SET_ROI",
        "DO_SET_ROI_LOCATION", "DO_SET_ROI_NONE", "DO_SET_ROI_SYSID", "DO_SET_ROI_WPNEXT_OFFSET",
        "NAV_ROI",
    ],
    "payload": [
        "DO_GRIPPER", "DO_REPEAT_RELAY", "DO_REPEAT_SERVO", "DO_SET_ACTUATOR", "DO_SET_RELAY",
        "DO_SET_SERVO", "DO_SPRAYER", "DO_WINCH",
    ],
    # These hold back the commands after them, and never the aircraft.
    "timing": ["CONDITION_DELAY", "CONDITION_DISTANCE", "CONDITION_GATE"],
    "failsafe": [
        "DO_FENCE_ENABLE", "DO_LAND_START", "DO_RETURN_PATH_START", "DO_SET_RESUME_REPEAT_DIST",
    ],
}  # fmt: skip
_TOPICS = {name: topic for topic, names in _KEEPS_THE_PATH.items() for name in names}

_REASONS = {
    "DO_FLIGHTTERMINATION": "it stops the motors in the air",
    "DO_PARACHUTE": "a parachute release ends the flight, and the drone has no parachute",
    "DO_SET_HOME": "the drone's home is where it takes off; end with NAV_LAND to land elsewhere",
    "DO_VTOL_TRANSITION": "the drone is a multicopter",
    "NAV_GUIDED_ENABLE": "it hands the path to another computer",
    "NAV_LOITER_UNLIM": "the loiter is endless; use NAV_LOITER_TIME",
    "NAV_PAYLOAD_PLACE": "it descends until the payload touches the ground",
    "NAV_SCRIPT_TIME": "it hands the path to a script",
    "NAV_SPLINE_WAYPOINT": "the drone flies straight legs, and no curves; use NAV_WAYPOINT",
}
_PARACHUTE_SWITCHES = (0, 1)  # disable and enable; 2 releases it


def harmless_topic(item: Item) -> str:
    """What kind of command this is, if leaving it out keeps the path. Otherwise it is refused."""
    if item.name == "DO_PARACHUTE" and item.param1 in _PARACHUTE_SWITCHES:
        return "failsafe"
    if item.name not in _TOPICS:
        raise item.refusal(_REASONS.get(item.name, "leaving it out may change the path"))
    return _TOPICS[item.name]
