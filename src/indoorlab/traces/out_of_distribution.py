"""Locates a trace file in either mode, and marks the estimates that are out of distribution."""

import math
from dataclasses import replace
from itertools import accumulate, groupby

import numpy as np

from indoorlab.core.messages import join_truncated
from indoorlab.traces.estimate import LocationEstimate
from indoorlab.traces.live.monitor import (
    Alarm,
    Cause,
    DistributionMonitor,
    ScanCheck,
    accumulate_evidence,
    describe_alarm,
)
from indoorlab.traces.model.site_model import SiteModel
from indoorlab.traces.trace import Trace

_MAX_LISTED_PERIODS = 3
_MARGIN_S = 1.5  # a section extends this far beyond its first and last scans


def locate_with_alarms(
    model: SiteModel, trace: Trace, times: np.ndarray, is_causal: bool, at_waypoints: bool
) -> tuple[LocationEstimate, list[Alarm | None]]:
    """Return the estimate and the alarm, if any, at each of `times`, in seconds.

    An estimate with an alarm has a wide radius. `at_waypoints` is as in `SiteModel.locate_trace`,
    and has no effect if `is_causal`.
    """
    checks = check_trace(model, trace)
    if is_causal:
        recovery_times = [check.time_s for check in checks if check.is_recovery]
        estimate = model.live_model.locate_trace(trace, times, recovery_times)
        alarms = find_causal_alarms(checks, times)
    else:
        estimate = model.locate_trace(trace, times, at_waypoints)
        checks = smooth_checks(checks)
        alarms = find_offline_alarms(checks, times, trace.duration)
        for start_s, stop_s in _find_sections(checks, trace.duration):
            mask = (times >= start_s) & (times <= stop_s) & [alarm is None for alarm in alarms]
            if mask.any():
                section = _extract_section(trace, start_s, stop_s)
                section_estimate = model.locate_trace(section, times[mask] - start_s, at_waypoints)
                estimate = _replace_if_inconsistent(estimate, mask, section_estimate)
    radii_m = [
        alarm.widen_radius(model.floors, xy, radius_m) if alarm else radius_m
        for alarm, xy, radius_m in zip(alarms, estimate.xy, estimate.radius_m, strict=True)
    ]
    return replace(estimate, radius_m=np.array(radii_m)), alarms


def check_trace(model: SiteModel, trace: Trace) -> list[ScanCheck]:
    """Return the causal check of each scan of `trace`, as a stream would compute it."""
    monitor = DistributionMonitor(model.site_similarity)
    seconds = range(1, math.ceil(trace.duration) + 2)
    return [check for time_s in seconds for check in monitor.check_scans(trace, time_s)]


def find_causal_alarms(checks: list[ScanCheck], times: np.ndarray) -> list[Alarm | None]:
    """Return the alarm at each of `times`, from the last of `checks` up to that time."""
    indices = np.searchsorted([check.time_s for check in checks], times, side="right")
    states = [ScanCheck(), *checks]
    return [
        states[int(index)].get_alarm(time_s) for index, time_s in zip(indices, times, strict=True)
    ]


def smooth_checks(checks: list[ScanCheck]) -> list[ScanCheck]:
    """Return `checks` with each `statistic` summed over both earlier and later scans.

    The sign of the result is the Viterbi path of a two-state chain whose transitions cost 1.
    """
    evidence = [check.evidence for check in checks]
    forward = list(accumulate(evidence, accumulate_evidence))
    backward = list(accumulate(evidence[::-1], accumulate_evidence))[::-1]
    statistics = np.add(forward, backward) - evidence
    return [
        check._replace(statistic=float(statistic))
        for check, statistic in zip(checks, statistics, strict=True)
    ]


def find_offline_alarms(
    checks: list[ScanCheck], times: np.ndarray, duration_s: float
) -> list[Alarm | None]:
    """Return the alarm at each of `times`, from the nearest of a trace's smoothed `checks`."""
    if not checks:
        return find_causal_alarms(checks, times)
    scan_times = np.array([check.time_s for check in checks])
    in_distribution_times = scan_times[[check.statistic <= 0 for check in checks]]
    is_outage = _find_outages(checks, max(duration_s, times.max()))
    alarms: list[Alarm | None] = []
    for time_s in times.tolist():
        check = checks[int(np.abs(scan_times - time_s).argmin())]
        distances_s = np.abs(in_distribution_times - time_s)
        elapsed_s = float(distances_s.min()) if len(distances_s) else max(time_s, 0.0)
        if is_outage[scan_times.searchsorted(time_s)] and abs(check.time_s - time_s) > _MARGIN_S:
            alarms.append(Alarm(Cause.NO_SCANS, elapsed_s))
        else:
            alarms.append(Alarm(check.cause, elapsed_s) if check.statistic > 0 else None)
    return alarms


def _find_outages(checks: list[ScanCheck], duration_s: float) -> np.ndarray:
    """Return whether the interval before each of `checks`, and after the last, is an outage.

    An outage contains a time that is further than the timeout from every scan.
    """
    intervals_s = np.diff([0, *(check.time_s for check in checks), duration_s])
    intervals_s[1:-1] /= 2
    return intervals_s > [check.timeout_s for check in (*checks, checks[-1])]


def _find_sections(checks: list[ScanCheck], duration_s: float) -> list[tuple[float, float]]:
    """Return the start and stop of each span in distribution, or none if the whole walk is one."""
    if not checks:
        return []
    is_outage = _find_outages(checks, duration_s)
    sections: list[tuple[float, float]] = []
    for index, check in enumerate(checks):
        if check.statistic > 0:
            continue
        start_s = check.time_s - _MARGIN_S
        if not is_outage[index] and index == 0:
            start_s = 0.0
        elif not is_outage[index] and checks[index - 1].statistic <= 0:
            start_s = sections.pop()[0]
        is_last = index == len(checks) - 1 and not is_outage[-1]
        sections.append((start_s, duration_s if is_last else check.time_s + _MARGIN_S))
    return [] if sections == [(0.0, duration_s)] else sections


def _extract_section(trace: Trace, start_s: float, stop_s: float) -> Trace:
    """Return the records of `trace` between `start_s` and `stop_s`, with `start_s` as time 0."""
    empty_trace = trace.slice_time(np.inf, np.inf)
    return empty_trace.concatenate(trace.slice_time(start_s, stop_s), -start_s)


def _replace_if_inconsistent(
    estimate: LocationEstimate, mask: np.ndarray, section_estimate: LocationEstimate
) -> LocationEstimate:
    """Put `section_estimate` in the rows `mask` of `estimate`, unless the two agree.

    The search keeps a whole walk inside the site, so a part outside it can displace the rest.
    """
    distances_m = np.linalg.norm(estimate.xy[mask] - section_estimate.xy, axis=1)
    is_same_floor = estimate.levels[mask] == section_estimate.levels
    if (is_same_floor & (distances_m <= section_estimate.radius_m)).all():
        return estimate
    levels, xy, radius_m = estimate.levels.copy(), estimate.xy.copy(), estimate.radius_m.copy()
    levels[mask], xy[mask] = section_estimate.levels, section_estimate.xy
    radius_m[mask] = section_estimate.radius_m
    return LocationEstimate(levels, xy, radius_m)


def describe_alarms(site_name: str, times: np.ndarray, alarms: list[Alarm | None]) -> list[str]:
    """Return one warning for each cause in `alarms`, which lists the periods of `times` with it."""
    order = np.argsort(times)
    causes = [alarm.cause if (alarm := alarms[index]) else None for index in order]
    periods_by_cause: dict[Cause, list[str]] = {}
    for cause, group in groupby(range(len(order)), lambda rank: causes[rank]):
        if cause:
            start_s, stop_s = times[order[list(group)]][[0, -1]].round()
            period = f"from {start_s:.0f} to {stop_s:.0f} s"
            periods_by_cause.setdefault(cause, []).append(
                period if start_s < stop_s else f"at {start_s:.0f} s"
            )
    return [
        describe_alarm(site_name, cause, join_truncated(periods, _MAX_LISTED_PERIODS))
        for cause, periods in periods_by_cause.items()
    ]
