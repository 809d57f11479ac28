"""What docs/gateway.md says should happen, written again with pymavlink and shapely."""

import shapely
from pymavlink.dialects.v20 import all as mavlink

# The fence of firmware/proofs/fuzz/filter.c.
SQUARE, HOLE, HOLE_RADIUS_M, CEILING_M = shapely.box(-50, -50, 50, 50), shapely.Point(25, 0), 10, 40
ROUNDING_M = 1e-4
READY, ARMED, GUIDED, LANDING, RETURNING = 1, 2, 4, 8, 16
ODOMETRY, STATUS, BATTERY = 1, 2, 4


def decoded(data):
    """None unless the bytes are exactly one sound frame."""
    try:
        message = mavlink.MAVLink(None).decode(bytearray(data))
    except (mavlink.MAVError, IndexError):
        return None
    return None if isinstance(message, mavlink.MAVLink_unknown) else message


def may_pass(rights, data):
    """None for a place so near the fence that rounding decides."""
    message = decoded(data) if data[:1] == b"\xfd" and data[2:4] == b"\0\0" else None
    if message is None or data[1] > message.unpacker.size or message.get_srcSystem() != 1:
        return False
    component, flies = message.get_srcComponent(), rights == "fly"
    if component in (0, 1) or (not flies and component != 192):
        return False
    fields = message.to_dict()
    if (fields.get("target_system"), fields.get("target_component")) != (1, 1):
        return False
    if message.get_type() == "COMMAND_LONG":
        return message.confirmation == 0 and _is_allowed(message, flies)
    return flies and message.get_type() == "SET_POSITION_TARGET_LOCAL_NED" and _is_inside(message)


def _is_allowed(order, flies):
    name = mavlink.enums["MAV_CMD"].get(order.command)
    match name and name.name, [getattr(order, f"param{index}") for index in range(1, 8)]:
        case "MAV_CMD_REQUEST_MESSAGE", [1 | 148, 0, 0, 0, 0, 0, 0]:
            return True
        case "MAV_CMD_NAV_TAKEOFF", [0, 0, 0, 0, 0, 0, up_m]:
            return flies and 1 <= up_m <= CEILING_M
        case "MAV_CMD_DO_CHANGE_SPEED", [1, speed_m_s, -1, 0, 0, 0, 0]:
            return flies and 0.5 <= speed_m_s <= 10
        case (
            ("MAV_CMD_COMPONENT_ARM_DISARM", [1, 0, 0, 0, 0, 0, 0])
            | ("MAV_CMD_DO_SET_MODE", [1, 4, 0, 0, 0, 0, 0])
            | ("MAV_CMD_NAV_LAND" | "MAV_CMD_NAV_RETURN_TO_LAUNCH", [0, 0, 0, 0, 0, 0, 0])
        ):
            return flies
    return False


def _is_inside(target):
    unused = (target.vx, target.vy, target.vz, target.afx, target.afy, target.afz)
    unused += (target.yaw, target.yaw_rate)
    if any(unused) or (target.coordinate_frame, target.type_mask) != (1, 0xDF8):
        return False
    if not (0 < -target.z <= CEILING_M and abs(target.x) + abs(target.y) < 1000):
        return False
    place = shapely.Point(target.x, target.y)
    beyond_hole_m = place.distance(HOLE) - HOLE_RADIUS_M
    if min(abs(beyond_hole_m), place.distance(SQUARE.exterior)) < ROUNDING_M:
        return None
    return SQUARE.contains(place) and beyond_hole_m > 0


def explains(data, news, flags, percent, yaw_rad):
    """Whether this frame is the autopilot's, and says what the gateway made of it."""
    message = decoded(data)
    if message is None or (message.get_srcSystem(), message.get_srcComponent()) != (1, 1):
        return False
    match message.get_type():
        case "HEARTBEAT":
            mode = {4: GUIDED, 6: RETURNING, 9: LANDING}.get(message.custom_mode, 0)
            armed = ARMED if message.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED else 0
            return news == STATUS and flags & ~READY == mode | armed
        case "SYS_STATUS":
            failing = message.onboard_control_sensors_present
            failing &= ~message.onboard_control_sensors_health
            is_ready = not failing & mavlink.MAV_SYS_STATUS_PREARM_CHECK
            has_charge = not news & BATTERY or percent == message.battery_remaining <= 100
            return not news & ODOMETRY and has_charge and bool(flags & READY) == is_ready
        case "ATTITUDE":
            return news == ODOMETRY and yaw_rad == message.yaw
    return False
