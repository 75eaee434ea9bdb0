"""One-line mutations that `indoorlab check` must detect."""

from typing import NamedTuple


class Fault(NamedTuple):
    source_path: str  # Relative to the package directory.
    original: str
    replacement: str
    expected_message: str  # A substring of the differences that the check reports.
    is_project_file: bool = False  # If True, `source_path` is relative to the project directory.


FAULTS = {
    # Readers
    "Intel antenna permutation not inverted": Fault(
        "csi/readers/intel.py",
        "chains[:, :antenna_count]]",
        "np.arange(antenna_count)]",
        "csi intel reader",
    ),
    "Atheros real part read from the imaginary bits": Fault(
        "csi/readers/atheros.py", "real = words >> 4", "real = words << 6", "csi atheros reader"
    ),
    "Nexmon RSSI off by 1 dB": Fault(
        "csi/readers/nexmon.py", "rssi - NOISE", "rssi + 1 - NOISE", "csi nexmon reader"
    ),
    "ESP32 parts swapped": Fault(
        "csi/readers/esp32/fields.py", '("i2"), True)', '("i2"), False)', "csi esp32 reader"
    ),
    "scan timestamps 0.5 s late": Fault(
        "traces/radio/scans.py", "_SCAN_LAG_S = 1.0", "_SCAN_LAG_S = 0.5", "traces scan-vectors"
    ),
    # Splits
    "a leak of test captures into training": Fault(
        "csi/model_selection/split.py",
        '"test": {"test": _FULL_INTERVAL}',
        '"test": {"test": _FULL_INTERVAL, "train": (0.0, 0.1)}',
        "csi splits",
    ),
    "a leak of a fold's points into its training": Fault(
        "csi/data/dataset.py",
        "train = self.train[~self._compute_fold_mask(self.train.packets, fold_index)]",
        "train = self.train",
        "csi splits",
    ),
    "a rolling origin that trains on its test sessions": Fault(
        "csi/data/dataset.py",
        "packets, 0, origin.validation_start)",
        "packets, 0, origin.test_stop)",
        "csi splits",
    ),
    "inverted pruning condition": Fault(
        "core/tuning.py",
        "(validation_errors) > median_error",
        "(validation_errors) < median_error",
        "csi tuning",
    ),
    "a smaller floor transition variance": Fault(
        "traces/live/filter.py",
        "TRANSITION_VARIANCE_M2 = 25.0",
        "TRANSITION_VARIANCE_M2 = 9.0",
        "traces live",
    ),
    "a leak of polyu's test days": Fault(
        "datasets/builtin/polyu.py", "TRAINING_DAY = 19", "TRAINING_DAY = 23", "csi sheet of polyu"
    ),
    "no gap before the later packets": Fault(
        "csi/model_selection/split.py",
        '"validation": (0.64, 0.76)',
        '"validation": (0.6, 0.8)',
        "csi splits",
    ),
    # Features
    "robust without phase": Fault(
        "csi/models/robust/invariants.py",
        "csi = csi.astype(",
        "csi = abs(csi).astype(",
        "csi robust",
    ),
    "min-max by link": Fault(
        "csi/models/amplitude_features.py",
        "amplitude.min(axis=(1, 2)",
        "amplitude.min(axis=2",
        "csi cnn1d",
    ),
    "effective CSI without frequencies": Fault(
        "csi/models/amplitude_features.py",
        "np.asarray(frequency_ratio,",
        "np.ones_like(frequency_ratio,",
        "csi mhsa-ec",
    ),
    # Models and their training
    "attention unscaled": Fault(
        "csi/models/networks/mhsa.py", "width**-0.5", "width**0", "csi mhsa"
    ),
    "GELU replaces ReLU": Fault(
        "csi/models/networks/confi.py", "nn.ReLU()", "nn.GELU()", "csi confi"
    ),
    "less label smoothing": Fault(
        "csi/models/robust/ensemble_training.py", "ing=0.05", "ing=0.04", "csi robust"
    ),
    "kNN's distance wrong": Fault(
        "csi/models/baselines/knn.py", "sum(axis=1) / 2", "sum(axis=1)", "csi knn"
    ),
    "a smaller search space": Fault(
        "csi/models/networks/neural_model.py", "32, 64, 128]", "32, 64]", "csi cnn1d"
    ),
    "a smaller Adam beta1": Fault("core/training.py", "beta1=0.9,", "beta1=0.8,", "csi training"),
    "tuning selects the maximum loss": Fault(
        "core/tuning.py", "min(trials,", "max(trials,", "csi tuning"
    ),
    "radius coverage of 80%": Fault(
        "fingerprinting/inference/decoding.py", "COVERAGE = 0.9", "COVERAGE = 0.8", "csi robust"
    ),
    # Trace stages
    "a flipped sign in Equation 2": Fault(
        "traces/fusion/least_squares.py",
        "positions - np.diff",
        "positions + np.diff",
        "traces fusion",
    ),
    "a flipped heading": Fault(
        "traces/inertial/dead_reckoning.py", "[np.sin(heading),", "[-np.sin(heading),", "traces pdr"
    ),
    "a smaller radio map exponent": Fault(
        "traces/radio/radio_map.py",
        "_STRENGTH_POWER = 1.5",
        "_STRENGTH_POWER = 1.4",
        "traces radio-map",
    ),
    "a search with more process noise": Fault(
        "traces/search/lattice.py", "(0.45, 0.04)", "(0.55, 0.04)", "traces search"
    ),
    "a wider tracker": Fault(
        "traces/inertial/learned_tracker.py", "WIDTH = 16", "WIDTH = 24", "traces learned"
    ),
    # Orchestration, budgets and committed tables
    "a trace study that trains on its test fold": Fault(
        "traces/steps/study.py",
        "set(range(FOLD_COUNT)) - {int(fold)}",
        "set(range(FOLD_COUNT))",
        "traces study",
    ),
    "a first day that includes the later days": Fault(
        "traces/steps/later_days.py",
        "replace(floor, walks=walks)",
        "floor",
        "traces later-days",
    ),
    "a shrunken paper-size network": Fault(
        "papers/mhsa_ec/methods.py", '"width": 360', '"width": 120', "csi paper size"
    ),
    "a cut budget": Fault(
        "config.yaml",
        "train_packets: 1200",
        "train_packets: 120",
        "budget of csu",
        is_project_file=True,
    ),
    "a falsified committed table": Fault(
        "reports/reference/tables/mhsa-table-errors.md",
        "| 0.",
        "| 1.",
        "mhsa-table-errors.md: line",
        is_project_file=True,
    ),
    "a falsified figure in the README": Fault(
        "README.md", "| 0.", "| 1.", "README.md: line", is_project_file=True
    ),
    # Statistics
    "90% intervals": Fault("core/bootstrap.py", "[0.025, 0.975]", "[0.05, 0.95]", "mean_m: low"),
    "a floor penalty of 10 m": Fault(
        "traces/scoring/metric.py", "= 15.0", "= 10.0", "score_m: value"
    ),
    "a changed mismatch threshold": Fault(
        "papers/evidence.py", "(0.75 *", "(0.7 *", "mismatch_rate: value"
    ),
    "errors along x only": Fault(
        "papers/results/csi_outcomes.py",
        'np.linalg.norm(predictions["position"] - true_positions, axis=2)',
        'np.abs(predictions["position"] - true_positions)[..., 0]',
        "csi scoring",
    ),
    "relative error anchored at the last waypoint": Fault(
        "papers/results/site_outcomes.py",
        "self.trace_indices, self.trace_indices)]",
        'self.trace_indices, self.trace_indices, "right") - 1]',
        "traces scoring",
    ),
    "truth of the neighbouring capture": Fault(
        "papers/results/csi_outcomes.py",
        "self.tracks, capture_indices, row_indices",
        "self.tracks, capture_indices - 1, row_indices",
        "csi scoring",
    ),
    # Claims
    "a flipped sign in a claim": Fault(
        "papers/mhsa_ec/claims.py",
        "return baseline_errors - errors",
        "return errors - baseline_errors",
        "ec-mean claim",
    ),
    "a moved threshold": Fault(
        "papers/competition/claims.py", "below=3.7", "below=7.3", "the rule of 1-sufficient"
    ),
    "a dropped claim": Fault(
        "papers/mhsa_ec/paper.py", "claims=CLAIMS", "claims=CLAIMS[1:]", "far-subcarriers claim"
    ),
    "simulated datasets count in verdicts": Fault(
        "papers/claims.py", '== "simulated" and', '== "" and', "claim: verdict is 'inconclusive'"
    ),
}
