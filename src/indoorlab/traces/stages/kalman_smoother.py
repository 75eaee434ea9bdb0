"""A refiner that replaces Equation 2 with a Kalman smoother over the same fixes and track."""

from dataclasses import asdict

from indoorlab.core.tuning import Hyperparameters, get_best_settings, tune_hyperparameters
from indoorlab.traces.fusion import kalman
from indoorlab.traces.stages.base import FoldContext, PathEstimate, Refiner
from indoorlab.traces.stages.validation_split import build_validation_cases, compute_total_error

_TRIAL_MULTIPLIER = 4  # multiplies `learner_trials`, because these trials are cheap


class KalmanRefiner(Refiner):
    def __init__(self, context: FoldContext) -> None:
        super().__init__(context)
        trial_count = _TRIAL_MULTIPLIER * context.settings.learner_trials
        validation_cases = build_validation_cases(context) if trial_count else []

        def compute_error(params: Hyperparameters) -> float:
            settings = kalman.Settings(**params)
            return sum(
                compute_total_error(
                    kalman.smooth_track(case.fixes, case.track, case.walk.times, settings),
                    case.walk.waypoints,
                )
                for case in validation_cases
            )

        trials = tune_hyperparameters(
            compute_error, kalman.SEARCH_SPACE, asdict(kalman.Settings()), trial_count
        )
        self.settings = kalman.Settings(**get_best_settings(trials))

    def get_fitted_parameters(self) -> dict[str, float]:
        return {f"kalman_{key}": value for key, value in asdict(self.settings).items()}

    def refine_path(self, estimate: PathEstimate) -> PathEstimate:
        context, query, solution = self.context, estimate.query, estimate.solution
        fix = context.get_fix(solution.positioner, query)
        track = context.get_track(solution.tracker, query)
        return estimate.replace_positions(
            kalman.smooth_track(fix.positions, track, query.times, self.settings)
        )
