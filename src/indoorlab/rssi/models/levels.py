"""Signal levels: dB above a survey's noise floor, with 0 for an access point not detected."""

import numpy as np

MAX_LEVEL_DB = 95
_NOISE_MARGIN_DB = 10  # below the survey's weakest readings, since another phone may detect more
_GAIN_STD_DB = 5.0
_READING_STD_DB = 3.0
_MAX_DROPOUT = 0.4
_MAX_THRESHOLD_DB, _THRESHOLD_STD_DB = 25, 5.0


def estimate_noise_floor(rssi: np.ndarray) -> np.ndarray:
    """Return the RSSI of level 0 in dBm, as a scalar array, from the training `rssi`."""
    readings = rssi[~np.isnan(rssi)]
    return np.array(np.percentile(readings, 0.5) - _NOISE_MARGIN_DB, np.float32)


def to_levels(rssi: np.ndarray, noise_floor_dbm: np.ndarray) -> np.ndarray:
    """Return the float32 levels of `rssi`: from 1 to `MAX_LEVEL_DB`, or 0 where it is NaN."""
    return np.fmax(np.clip(rssi - noise_floor_dbm, 1, MAX_LEVEL_DB), 0, dtype=np.float32)


def perturb_levels(levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return `levels` (scans, access points) as another phone might record them on another day.

    Each scan gets a random gain. It loses a random fraction of its readings, and those below a
    random threshold. Each reading gets independent noise.
    """
    rows, columns = np.divmod(np.flatnonzero(levels > 0), levels.shape[1])
    gains_db = rng.normal(0, _GAIN_STD_DB, len(levels))
    dropout_rates = rng.uniform(0, _MAX_DROPOUT, len(levels))
    readings = levels[rows, columns] + gains_db[rows] + rng.normal(0, _READING_STD_DB, len(rows))
    keep_mask = rng.random(len(rows)) >= dropout_rates[rows]
    thresholds_db = rng.uniform(-_MAX_THRESHOLD_DB, _MAX_THRESHOLD_DB, len(levels))
    keep_mask &= readings > thresholds_db[rows] + rng.normal(0, _THRESHOLD_STD_DB, len(rows))
    perturbed_levels = np.zeros_like(levels)
    perturbed_levels[rows, columns] = readings.clip(0, MAX_LEVEL_DB) * keep_mask
    return perturbed_levels


def normalise_levels(levels: np.ndarray) -> np.ndarray:
    """Return a network's input: `levels` to the power 1.5, with each scan scaled to unit length."""
    features = levels * np.sqrt(levels)
    return features / (np.sqrt(np.einsum("ij,ij->i", features, features))[:, None] + 1)
