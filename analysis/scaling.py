"""Finite-size scaling: fits m(x, s) = s^(−β/ν) F((x − x_c) s^(1/ν)), where s is a size or a length of time.

F is a cubic spline, whose coefficients are linear parameters of a weighted least-squares fit.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline
from scipy.optimize import least_squares

from ..errors import CooplabError
from .crossing import FloatArray, NoisyCurve
from .statistics import Estimate

MIN_SCALE_COUNT, MIN_X_COUNT = 3, 5
MAX_INTERIOR_KNOTS = 5
INVERSE_NU_RANGE = 0.05, 5.0
MAX_AMPLITUDE_EXPONENT = 5.0
START_COUNT = 5


@dataclass(frozen=True)
class ScalingFit:
    critical_point: Estimate
    nu: Estimate
    amplitude_exponent: Estimate
    """The estimate of the exponent ratio β/ν, which is −γ/ν for a susceptibility."""
    beta: Estimate
    reduced_chi_square: float
    """The goodness of fit, which is about 1 if the curves collapse within their sampling errors."""


@dataclass(frozen=True)
class _Cells:
    """The means at each combination of x and scale, with x mapped to [0, 1] and scales relative to the median."""

    curve: NoisyCurve
    scales: FloatArray
    weights: FloatArray
    """The inverse standard errors, from a variance that is pooled over each scale, since that of one cell is noisy."""

    def compute_design(self, parameters: FloatArray, knots: FloatArray | None = None) -> tuple[FloatArray, FloatArray]:
        """Return the design matrix for `parameters`, which maps spline coefficients to means, and the knots."""
        critical_point, inverse_nu, *amplitude_exponent = parameters
        scaled_x = (self.curve.x - critical_point) * self.scales**inverse_nu
        if knots is None:
            interior_count = min(MAX_INTERIOR_KNOTS, len(scaled_x) // 5)
            knots = np.pad(np.quantile(scaled_x, np.linspace(0, 1, interior_count + 2)), 3, "edge")
        basis = BSpline(knots, np.eye(len(knots) - 4), 3)(scaled_x)
        return basis * self.scales[:, None] ** -sum(amplitude_exponent), knots

    def fit_coefficients(self, design: FloatArray) -> FloatArray:
        return np.asarray(np.linalg.lstsq(design * self.weights[:, None], self.curve.means * self.weights)[0], float)

    def compute_residuals(self, parameters: FloatArray) -> FloatArray:
        design, _ = self.compute_design(parameters)
        return (self.curve.means - design @ self.fit_coefficients(design)) * self.weights


def fit_scaling(table: pd.DataFrame, x: str, measure: str, scale: str, is_dimensionless: bool = False) -> ScalingFit:
    """Fit the scaling form to `measure` in `table`, which has one row per run.

    `is_dimensionless` fixes β at 0, as for a Binder cumulant.
    """
    summary = table.astype({measure: float}).groupby([scale, x])[measure].agg(["mean", "var", "count"]).dropna()
    summary = summary.set_axis(["mean", "variance", "count"], axis=1).rename_axis(["scale", "x"]).reset_index()
    x_counts = summary.groupby("scale").size()
    if len(x_counts) < MIN_SCALE_COUNT or x_counts.min() < MIN_X_COUNT:
        raise CooplabError(
            f"scaling requires {MIN_SCALE_COUNT} values of {scale}, with replicates at {MIN_X_COUNT} values of {x}; "
            f"got {len(x_counts)} values of {scale}, with replicates at {min(x_counts, default=0)} values of {x}"
        )
    x_start, x_span = summary["x"].min(), np.ptp(summary["x"])
    summary["x"] = (summary["x"] - x_start) / x_span
    cells = _create_cells(summary)

    parameter_count = 2 if is_dimensionless else 3
    starts = [np.array([start, 0.8, 0.3][:parameter_count]) for start in np.linspace(0.1, 0.9, START_COUNT)]
    parameters, is_at_bound = _minimise_residuals(cells, starts)
    if is_at_bound or not summary["mean"].std():
        raise CooplabError(
            f"the curves of {measure} do not collapse for any critical {x} from {x_start:g} to {x_start + x_span:g}"
        )
    sensitivities, reduced_chi_square = _linearise_fit(cells, parameters)
    quantities, gradients = _compute_quantities(parameters)
    half_widths = cells.curve.compute_half_widths(gradients @ sensitivities) * np.sqrt(max(1, reduced_chi_square))

    # Corrections to scaling are largest at the smallest scale.
    larger_cells = _create_cells(summary[summary["scale"] > summary["scale"].min()])
    shifts = _compute_quantities(_minimise_residuals(larger_cells, [parameters])[0])[0] - quantities
    bounds = np.column_stack(
        [quantities, quantities + shifts.clip(max=0) - half_widths, quantities + shifts.clip(min=0) + half_widths]
    )
    bounds[0] = x_start + x_span * bounds[0]
    critical_point, nu, amplitude_exponent, beta = (Estimate(*row) for row in bounds.tolist())
    if nu.low <= 0:
        raise CooplabError(f"the curves of {measure} do not determine ν: {nu:.2g}; add replicates or values of {scale}")
    return ScalingFit(critical_point, nu, amplitude_exponent, beta, reduced_chi_square)


def _create_cells(summary: pd.DataFrame) -> _Cells:
    x, means, variances, run_counts, scales = summary[["x", "mean", "variance", "count", "scale"]].to_numpy(float).T
    pooled_variances = summary.groupby("scale")["variance"].transform("mean").to_numpy(float)
    min_variance = (1e-6 * np.abs(means).max()) ** 2 or 1.0  # for runs without noise
    weights = np.sqrt(run_counts / np.maximum(pooled_variances, min_variance))
    curve = NoisyCurve(x, means, np.maximum(variances, min_variance) / run_counts, run_counts - 1)
    return _Cells(curve, scales / np.median(scales), weights)


def _minimise_residuals(cells: _Cells, starts: list[FloatArray]) -> tuple[FloatArray, bool]:
    """Return the best-fit parameters (x_c, 1/ν and optionally β/ν) over `starts`, and whether any is at a bound."""
    bounds = np.array([(0, 1), INVERSE_NU_RANGE, (-MAX_AMPLITUDE_EXPONENT, MAX_AMPLITUDE_EXPONENT)])[: len(starts[0])]
    fits = [least_squares(cells.compute_residuals, start, bounds=bounds.T, ftol=1e-6, max_nfev=50) for start in starts]
    parameters = min(fits, key=lambda fit: fit.cost).x
    return parameters, bool(np.isclose(parameters[:, None], bounds, rtol=0, atol=1e-3).any())


def _linearise_fit(cells: _Cells, parameters: FloatArray) -> tuple[FloatArray, float]:
    """Return the derivatives of `parameters` with respect to each mean in `cells`, and the reduced chi-square."""
    design, knots = cells.compute_design(parameters)
    coefficients, step = cells.fit_coefficients(design), 1e-6
    derivatives = [
        (cells.compute_design(parameters + offset, knots)[0] - design) @ coefficients / step
        for offset in step * np.eye(len(parameters))
    ]
    jacobian = np.column_stack([*derivatives, design]) * cells.weights[:, None]
    inverse = np.linalg.pinv(jacobian)
    residual_projection = np.eye(len(jacobian)) - jacobian @ inverse
    expected_sum = (residual_projection**2 @ (cells.curve.variances * cells.weights**2)).sum()
    reduced_chi_square = float((cells.compute_residuals(parameters) ** 2).sum() / expected_sum)
    return inverse[: len(parameters)] * cells.weights, reduced_chi_square


def _compute_quantities(parameters: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return (x_c, ν, β/ν, β), and their gradients with respect to `parameters`."""
    critical_point, inverse_nu, amplitude_exponent = np.append(parameters, 0)[:3]
    nu = 1 / inverse_nu
    gradients = np.array([[1, 0, 0], [0, -(nu**2), 0], [0, 0, 1], [0, -amplitude_exponent * nu**2, nu]])
    return np.array([critical_point, nu, amplitude_exponent, amplitude_exponent * nu]), gradients[:, : len(parameters)]
