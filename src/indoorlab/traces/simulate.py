"""The `sim-mall` simulator: three floors and three phones, in the competition's format."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist

FLOOR_LEVELS = {"B1": -1, "F1": 0, "F2": 1}
FLOOR_SIZE_M = (70.0, 44.0)
# A rectangular loop of corridor, a dead end that branches off it, and a central atrium.
_CORRIDORS = shapely.union_all(
    [
        shapely.box(8, 8, 52, 36).difference(shapely.box(12, 12, 48, 32)),
        shapely.box(52, 20, 68, 24),
        shapely.box(23, 12, 37, 32),
    ]
)
_LANDMARKS = np.array(
    [(x, y) for x in range(10, 51, 5) for y in (10, 34)]
    + [(x, y) for x in (10, 50, 25, 35) for y in (16, 22, 28)]
    + [(55, 22), (60, 22), (65, 22)],
    dtype=float,
)
_DEGREES_PER_METRE = np.array([1 / 96_486, 1 / 111_320])  # at 30 degrees north
_ORIGIN = np.array([120.0, 30.0])
_FLOOR_LOSS_DB = 14.0
_ESCALATOR = ((25, 16), (25, 28))  # its lower and upper ends, the same between any two floors
_ESCALATOR_M_S = 0.5
_START_MS = 1_600_000_000_000


@dataclass(frozen=True)
class Phone:
    """The parameters of a simulated phone and its user."""

    interval_ms: float  # sampling interval of the motion sensors
    rssi_offset_db: float
    hard_iron: tuple[float, float, float]  # magnetometer bias, in microtesla
    step_amplitude: float  # factor on the acceleration of the user's steps


PHONES = (
    Phone(19.873, 0.0, (-41.0, 12.0, -150.0), 1.0),
    Phone(20.031, -5.0, (18.0, -66.0, 95.0), 1.3),
    Phone(20.217, 3.0, (73.0, 30.0, -20.0), 0.8),
)


class RandomField:
    """Smooth random fields from random Fourier features, for shadowing and magnetic anomalies."""

    def __init__(self, rng: np.random.RandomState, field_count: int, length_scale_m: float) -> None:
        self.wave_vectors = rng.normal(0, 1 / length_scale_m, (field_count, 12, 2))
        self.phases = rng.uniform(0, 2 * np.pi, (field_count, 12))

    def __call__(self, xy: np.ndarray) -> np.ndarray:
        """Return the unit-variance fields at `xy` (points, 2), as shape (points, fields)."""
        angles = np.einsum("pc,fwc->pfw", xy, self.wave_vectors) + self.phases
        return np.cos(angles).sum(axis=2) / 6**0.5


@dataclass(frozen=True)
class SimulatedFloor:
    """The random properties of one floor. All floors have the same plan."""

    landmarks: np.ndarray
    shadowing: RandomField
    magnetic_anomaly: RandomField


@dataclass(frozen=True)
class Building:
    """A simulated site, from which further walks can be generated."""

    name: str
    transmitters: np.ndarray  # (transmitters, 3): x, y, level
    floors: dict[int, SimulatedFloor]  # by level


@dataclass(frozen=True)
class Route:
    """A walk's waypoints and their levels. A change of level is an escalator segment."""

    waypoints: np.ndarray
    levels: np.ndarray


def write_site(
    name: str, directory: Path, walk_count: int = 20, transmitter_count: int = 30
) -> Building:
    """Write a simulated survey to `directory`/site, and return its building.

    Each walk stays on one floor. `name` goes into the trace headers, and `walk_count` and
    `transmitter_count` are per floor.
    """
    rng = np.random.RandomState(3)
    levels = np.repeat(list(FLOOR_LEVELS.values()), transmitter_count)
    building = Building(
        name, np.c_[rng.uniform((0, 0), FLOOR_SIZE_M, (len(levels), 2)), levels], {}
    )
    for floor_name, level in FLOOR_LEVELS.items():
        trace_directory = directory / "site" / floor_name / "path_data_files"
        trace_directory.mkdir(parents=True)
        _write_plan(trace_directory.parent)
        landmarks = (_LANDMARKS + rng.uniform(-1, 1, _LANDMARKS.shape)).round(2)
        shadowing, magnetic_anomaly = RandomField(rng, len(levels), 6.0), RandomField(rng, 3, 3.0)
        building.floors[level] = SimulatedFloor(landmarks, shadowing, magnetic_anomaly)
        for index in range(walk_count):
            phone = PHONES[rng.randint(len(PHONES))]
            start_ms = _START_MS + 3_600_000 * (level + 1) + 120_000 * index
            waypoints = _sample_waypoints(landmarks, rng.randint(len(landmarks)), rng)
            route = Route(waypoints, np.full(len(waypoints), level))
            _write_walk(trace_directory, building, route, phone, start_ms, rng)
    return building


def write_escalator_walks(
    building: Building, directory: Path, walk_count: int
) -> dict[Path, np.ndarray]:
    """Write `walk_count` walks to `directory`, each with an escalator to an adjacent floor.

    Returns:
        The level of each waypoint, by trace path.
    """
    rng, levels_by_path = np.random.RandomState(4), {}
    directory.mkdir(parents=True, exist_ok=True)
    for index in range(walk_count):
        lower_level = int(rng.choice(sorted(building.floors)[:-1]))
        endpoints = [(lower_level, _ESCALATOR[0]), (lower_level + 1, _ESCALATOR[1])]
        endpoints = endpoints[:: rng.choice([1, -1])]  # up or down
        # Both parts are sampled starting at the escalator, and the first is then reversed.
        first_part, second_part = (
            _sample_waypoints(
                building.floors[level].landmarks, int(cdist([endpoint], _LANDMARKS).argmin()), rng
            )
            for level, endpoint in endpoints
        )
        levels = np.repeat([level for level, _ in endpoints], [len(first_part), len(second_part)])
        route = Route(np.vstack([first_part[::-1], second_part]), levels)
        phone, start_ms = PHONES[rng.randint(len(PHONES))], _START_MS + 86_400_000 * (index + 1)
        levels_by_path[_write_walk(directory, building, route, phone, start_ms, rng)] = levels
    return levels_by_path


def _write_walk(
    directory: Path,
    building: Building,
    route: Route,
    phone: Phone,
    start_ms: int,
    rng: np.random.RandomState,
) -> Path:
    lengths = np.linalg.norm(np.diff(route.waypoints, axis=0), axis=1)
    speeds = rng.normal(1.15, 0.1) + rng.normal(0, 0.06, len(lengths))
    speeds[np.diff(route.levels) != 0] = _ESCALATOR_M_S
    waypoint_ms = np.r_[0, (1000 * lengths / speeds).cumsum()].round()
    times_ms = np.arange(0, waypoint_ms[-1], phone.interval_ms)
    positions = np.stack(
        [np.interp(times_ms, waypoint_ms, axis) for axis in route.waypoints.T], axis=1
    )
    # not an integer on an escalator
    fractional_levels = np.interp(times_ms, waypoint_ms, route.levels)
    # On an escalator, the magnetic anomalies of the two floors are interpolated linearly.
    floor_weights = [
        (building.floors[level], 1 - abs(fractional_levels - level)) for level in set(route.levels)
    ]
    smoothed_xy = gaussian_filter1d(positions, 15, axis=0, mode="nearest")
    magnetic_anomaly = sum(
        weight.clip(0)[:, None] * simulated_floor.magnetic_anomaly(smoothed_xy)
        for simulated_floor, weight in floor_weights
    )

    lines = _format_records("WAYPOINT", start_ms + waypoint_ms, route.waypoints)
    lines += _simulate_motion_records(
        start_ms + times_ms,
        smoothed_xy,
        fractional_levels % 1 > 0,
        phone,
        np.asarray(magnetic_anomaly),
        rng,
    )
    lines += _simulate_radio_records(
        start_ms + times_ms, positions, fractional_levels, building, phone, rng
    )
    floor_name = next(name for name, level in FLOOR_LEVELS.items() if level == route.levels[0])
    header = f"#\tstartTime:{start_ms}\n#\tSiteName:{building.name}\tFloorName:{floor_name}\n"
    trace_path = directory / f"{rng.bytes(12).hex()}.txt"
    trace_path.write_bytes((header + "".join(lines)).encode())
    return trace_path


def _write_plan(directory: Path) -> None:
    outline = shapely.box(0, 0, *FLOOR_SIZE_M)
    # The shops are literal boxes, so that the file does not depend on Shapely's version.
    shops = [(0, 0, 70, 8), (0, 36, 70, 44), (0, 8, 8, 36), (52, 8, 70, 20), (52, 24, 70, 36)]
    shops += [(68, 20, 70, 24), (12, 12, 23, 32), (37, 12, 48, 32)]
    features = []
    for west, south, east, north in [outline.bounds, *shops]:
        ring = np.array([(west, south), (east, south), (east, north), (west, north), (west, south)])
        coordinates = (_ORIGIN + ring * _DEGREES_PER_METRE).round(9).tolist()
        features.append(
            {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [coordinates]}}
        )
    plan = {"type": "FeatureCollection", "features": features}
    (directory / "geojson_map.json").write_text(json.dumps(plan))
    (directory / "floor_info.json").write_text(
        json.dumps({"map_info": {"width": FLOOR_SIZE_M[0], "height": FLOOR_SIZE_M[1]}})
    )


def _sample_waypoints(
    landmarks: np.ndarray, start_index: int, rng: np.random.RandomState
) -> np.ndarray:
    """Sample a random walk over adjacent landmarks.

    With probability 1/6, a waypoint is at a random offset from its landmark.
    """
    route_indices = [start_index]
    for _ in range(rng.randint(4, 8)):
        position = _LANDMARKS[route_indices[-1]]
        neighbours = [
            index
            for index in np.flatnonzero(cdist([position], _LANDMARKS)[0] < 10.5)
            if index != route_indices[-1]
            and _CORRIDORS.contains(shapely.LineString([position, _LANDMARKS[index]]).buffer(0.3))
        ]
        candidates = [index for index in neighbours if index not in route_indices] or neighbours
        route_indices.append(int(candidates[rng.randint(len(candidates))]))
    jittered_xy = _LANDMARKS[route_indices] + rng.uniform(-1.5, 1.5, (len(route_indices), 2))
    jitter_mask = rng.rand(len(route_indices), 1) < 1 / 6
    return np.where(jitter_mask, jittered_xy, landmarks[route_indices]).round(2)


def _format_records(
    record_type: str, times_ms: np.ndarray, values: np.ndarray, suffix: str = ""
) -> list[str]:
    template = "%d\tTYPE_" + record_type + "\t%.3f" * values.shape[1] + suffix + "\n"
    return [template % tuple(row) for row in (np.c_[times_ms, values.round(3)] + 0.0).tolist()]


def _simulate_motion_records(
    times_ms: np.ndarray,
    positions: np.ndarray,
    escalator_mask: np.ndarray,
    phone: Phone,
    magnetic_anomaly: np.ndarray,
    rng: np.random.RandomState,
) -> list[str]:
    """Return the motion records of a phone that is held flat, with its top edge forward.

    There are no steps where `escalator_mask` is true.
    """
    interval_s, sample_count = phone.interval_ms / 1000, len(times_ms)
    # The small offset fixes the direction of a 180-degree turn, which would otherwise depend on
    # each machine's rounding.
    velocity = np.gradient(positions, interval_s, axis=0) + 0.001
    speed, heading = np.hypot(*velocity.T), np.unwrap(np.arctan2(*velocity.T))
    gait_phase = 2 * np.pi * np.cumsum(1.1 + 0.55 * speed) * interval_s
    vertical_amplitude = phone.step_amplitude * (0.6 + 1.5 * speed) * ~escalator_mask
    lateral_amplitude = 0.4 * ~escalator_mask
    acceleration = np.c_[
        lateral_amplitude * np.sin(gait_phase / 2),
        0.3 * vertical_amplitude * np.cos(gait_phase),
        9.81 + vertical_amplitude * np.sin(gait_phase),
    ]
    angular_velocity = np.c_[np.zeros((sample_count, 2)), -np.gradient(heading, interval_s)]
    east, north, up = ([0, 33, -35] + 5 * magnetic_anomaly).T
    cos, sin = np.cos(heading), np.sin(heading)
    magnetic_field = np.c_[east * cos - north * sin, east * sin + north * cos, up]
    magnetic_field = magnetic_field + rng.normal(0, 0.5, (sample_count, 3))
    reported_heading = (
        heading + rng.normal(0, 0.06) - gaussian_filter1d(np.arctan2(east, north), 100)
    )
    rotation = np.c_[
        np.zeros((sample_count, 2)), np.sin(-np.angle(np.exp(1j * reported_heading)) / 2)
    ]
    uncalibrated_field = np.c_[
        magnetic_field + phone.hard_iron, np.tile(phone.hard_iron, (sample_count, 1))
    ]
    return [
        *_format_records(
            "ACCELEROMETER", times_ms, acceleration + rng.normal(0, 0.25, (sample_count, 3)), "\t3"
        ),
        *_format_records(
            "GYROSCOPE", times_ms, angular_velocity + rng.normal(0, 0.03, (sample_count, 3)), "\t3"
        ),
        *_format_records("MAGNETIC_FIELD", times_ms, magnetic_field, "\t3"),
        *_format_records("ROTATION_VECTOR", times_ms, rotation, "\t3"),
        *_format_records(
            "MAGNETIC_FIELD_UNCALIBRATED", times_ms[::50], uncalibrated_field[::50], "\t3"
        ),
    ]


def _simulate_radio_records(
    times_ms: np.ndarray,
    positions: np.ndarray,
    fractional_levels: np.ndarray,
    building: Building,
    phone: Phone,
    rng: np.random.RandomState,
) -> list[str]:
    """Return a Wi-Fi scan about every 2 s, which repeats cached readings, and beacon records.

    Every sixth transmitter is a beacon.
    """
    lines, last_readings, transmitters = [], {}, building.transmitters
    for sample_index in range(100, len(times_ms), 100):
        position = positions[sample_index - 50 : sample_index - 49]
        scan_ms = int(times_ms[sample_index])
        is_in_atrium = 23 < position[0, 0] < 37 and 12 < position[0, 1] < 32
        level = fractional_levels[sample_index - 50]
        floor_distances = np.abs(transmitters[:, 2] - level)
        shadowing = building.floors[round(level)].shadowing
        distances = np.sqrt(
            cdist(position, transmitters[:, :2])[0] ** 2 + (4 * floor_distances) ** 2 + 4
        )
        floor_loss_db = floor_distances * _FLOOR_LOSS_DB * (0.3 if is_in_atrium else 1)
        rssi = -35 - 30 * np.log10(distances) - floor_loss_db
        rssi += (
            4 * shadowing(position)[0] + phone.rssi_offset_db + rng.normal(0, 4, len(transmitters))
        )
        for transmitter in np.flatnonzero((rssi > -90) & (rng.rand(len(transmitters)) < 0.65)):
            mac = f"02:00:00:00:00:{transmitter:02x}"
            last_seen_ms = scan_ms - rng.randint(100, 1900)
            if transmitter % 6:
                last_readings[mac] = (round(rssi[transmitter]), last_seen_ms)
            else:
                beacon_rssi = round(rssi[transmitter]) - 5
                values = f"SIM\t1\t{transmitter}\t-59\t{beacon_rssi}\t1.0\t{mac}\t{last_seen_ms}"
                lines.append(f"{last_seen_ms}\tTYPE_BEACON\t{values}\n")
        lines += [
            f"{scan_ms}\tTYPE_WIFI\tshop {mac[-2:]}\t{mac}\t{strength}\t2437\t{last_seen_ms}\n"
            for mac, (strength, last_seen_ms) in last_readings.items()
            if scan_ms - last_seen_ms < 20_000
        ]
    return lines
