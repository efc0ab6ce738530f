"""What follows from coordinates: places, and the height of the sun. All offline."""

import math
from datetime import UTC, datetime

import numpy as np

_EARTH_RADIUS = 6371.0  # km
_J2000 = datetime(2000, 1, 1, 12, tzinfo=UTC)


def cluster_places(latitudes: np.ndarray, longitudes: np.ndarray, reach: float) -> np.ndarray:
    """Number the places, the most photographed first; -1 where a coordinate is NaN.

    Photos share a place when a chain of steps of about `reach` km or less joins them.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    codes = np.full(len(latitudes), -1, np.intp)
    known = np.isfinite(latitudes) & np.isfinite(longitudes)
    if not known.any():
        return codes
    north, east = np.radians(latitudes[known]), np.radians(longitudes[known])
    points = _EARTH_RADIUS * np.column_stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )
    # One point stands for each small cell, or a million photos of one square make 10¹² pairs.
    _, chosen, cell = np.unique(
        np.floor(points / (reach / 8)), axis=0, return_index=True, return_inverse=True
    )
    pairs = KDTree(points[chosen]).query_pairs(reach, output_type="ndarray")
    links = coo_array((np.ones(len(pairs), bool), pairs.T), shape=(len(chosen),) * 2)
    places = connected_components(links, directed=False)[1][cell.ravel()]
    # Ties go by first appearance, so that the numbers say nothing about where the places are.
    _, first, counts = np.unique(places, return_index=True, return_counts=True)
    codes[known] = np.argsort(np.lexsort((first, -counts)))[places]
    return codes


def sun_elevation(when: datetime, latitude: float, longitude: float) -> float:
    """Degrees above the horizon. A clock with no offset from UTC is taken to keep solar time."""
    if when.tzinfo is None:
        days = (when.replace(tzinfo=UTC) - _J2000).total_seconds() / 86400 - longitude / 360
    else:
        days = (when - _J2000).total_seconds() / 86400
    anomaly = math.radians(357.529 + 0.98560028 * days)
    along_ecliptic = math.radians(280.459 + 0.98564736 * days + 1.915 * math.sin(anomaly))
    tilt = math.radians(23.439)
    declination = math.asin(math.sin(tilt) * math.sin(along_ecliptic))
    ascension = math.atan2(math.cos(tilt) * math.sin(along_ecliptic), math.cos(along_ecliptic))
    hour_angle = math.radians(280.4606 + 360.98564737 * days + longitude) - ascension
    north = math.radians(latitude)
    sine = math.sin(north) * math.sin(declination)
    sine += math.cos(north) * math.cos(declination) * math.cos(hour_angle)
    return math.degrees(math.asin(max(min(sine, 1.0), -1.0)))
