# mypy: allow-untyped-defs, allow-untyped-calls
"""Every math function, written once in the game language. They are lowered and never called, so all back ends agree.

Argument types vary with the caller, so there are no annotations. A pair (high, low) is a sum with twice the precision.
"""

import math
from decimal import Decimal, localcontext
from fractions import Fraction
from math import copysign, inf, isfinite, isnan, nan

from ...ir.types import Bounds
from .primitives import float32_from_bits, floor, high_word, join_words, low_word, remainder, require, sqrt

DOMAIN, RANGE = "math domain error", "math range error"


def _split_constant(value: Fraction, part_count: int = 2) -> tuple[float, ...]:
    return (float(value), *_split_constant(value - Fraction(float(value)), part_count - 1)) if part_count else ()


with localcontext(prec=60):
    _EXACT_LN2, _EXACT_LN10 = Fraction(Decimal(2).ln()), Fraction(Decimal(10).ln())
_EXACT_PI = Fraction("3.141592653589793238462643383279502884197169399375105820974944592")

LN2_HIGH = round(_EXACT_LN2 * 2**32) / 2**32
"""The high 32 bits of ln 2, whose product with any float64 exponent is exact."""
LN2_LOW = float(_EXACT_LN2 - Fraction(LN2_HIGH))
LN2, LOG2_E, LOG10_E = map(_split_constant, (_EXACT_LN2, 1 / _EXACT_LN2, 1 / _EXACT_LN10))
HALF_PI, TWO_THIRDS = _split_constant(_EXACT_PI / 2, 3), _split_constant(Fraction(2, 3))
MAX_EXP_ARGUMENT = 709.782712893384
MAX_ANGLE = 1e15
ROUNDER = 1.5 * 2**52
"""An addend that rounds a float to an integer, which is then the low word of the sum."""
EXPONENT_ROUNDER = ROUNDER + 1023
"""`ROUNDER` plus the bias of the float64 exponent field."""

# Taylor coefficients, from the lowest power.
EXP_SERIES = tuple(1 / math.factorial(power) for power in range(2, 14))
ATANH_SERIES = tuple(2 / power for power in range(5, 29, 2))
SIN_SERIES = tuple((-1) ** (power // 2) / math.factorial(power) for power in range(3, 21, 2))
COS_SERIES = tuple((-1) ** (power // 2) / math.factorial(power) for power in range(4, 22, 2))
ATAN_SERIES = tuple((-1) ** (power // 2) / power for power in range(3, 47, 2))
STIRLING_SERIES = 1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156, -3617 / 122400
FACTORIALS = tuple(math.factorial(number) for number in range(21))
POWERS_OF_TEN = tuple(float(10**power) for power in range(23))


def evaluate_polynomial(coefficients, x):
    """Evaluate the polynomial at `x` by Estrin's scheme, whose latency is logarithmic in the degree."""
    for _ in (1, 2, 4, 8, 16):  # five halving steps reduce up to 32 coefficients
        pairs = tuple(low + high * x for low, high in zip(coefficients[::2], coefficients[1::2], strict=False))
        coefficients, x = pairs + coefficients[2 * len(pairs) :], x * x
    return coefficients[0]


def add_exactly(x, y):
    total = x + y
    y_part = total - x
    return total, (x - (total - y_part)) + (y - y_part)


def multiply_exactly(x, y):
    """Return `x` · `y` and its rounding error, by Dekker's algorithm."""
    x_scaled, y_scaled, product = x * (2.0**27 + 1), y * (2.0**27 + 1), x * y
    x_high, y_high = x_scaled - (x_scaled - x), y_scaled - (y_scaled - y)
    x_low, y_low = x - x_high, y - y_high
    return product, x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low


def multiply_pairs(x, y):
    high, low = multiply_exactly(x[0], y[0])
    return high, low + (x[0] * y[1] + x[1] * y[0])


def clamp(x, low, high):
    """Clamp `x` to [low, high], propagating NaN."""
    x = low if x < low else x
    return high if x > high else x


def apply_exponent(x, exponent):
    """Return x · 2^exponent for an integer-valued float `exponent`, in two steps so that neither factor overflows."""
    first = exponent * 0.5 + EXPONENT_ROUNDER
    second = exponent - first + 2 * EXPONENT_ROUNDER
    return x * join_words(low_word(first) << 20, 0) * join_words(low_word(second) << 20, 0)


def require_finite_result(x, result):
    require(isfinite(result) or not isfinite(x), OverflowError, RANGE)
    return result


# Exponentials.


def reduce_exponent(x):
    """Return (exponent, high, low) such that x = exponent · ln 2 + high + low."""
    exponent = x * LOG2_E[0] + ROUNDER - ROUNDER
    return exponent, x - exponent * LN2_HIGH, exponent * -LN2_LOW


def exp_series(x):
    """Return exp(x) − 1 − x, for |x| up to ln(2) / 2."""
    return x * x * evaluate_polynomial(EXP_SERIES, x)


def exp(x):
    require(not MAX_EXP_ARGUMENT < x < inf, OverflowError, RANGE)
    exponent, high, low = reduce_exponent(clamp(x, -746.0, 710.0))
    rest = high + low
    return apply_exponent(1 + (rest + exp_series(rest)), exponent)


def exp_of_pair(x):
    """Return exp of the (high, low) pair `x`, rounded once so that a representable power is exact."""
    exponent, high, low = reduce_exponent(clamp(x[0], -746.0, 710.0))
    rest, error = add_exactly(high, low + x[1] if abs(x[0]) < 746 else low)
    total, total_error = add_exactly(1.0, rest)
    return apply_exponent(total + (total_error + (error + error * rest + exp_series(rest))), exponent)


def exp2(x):
    return require_finite_result(x, exp_of_pair(multiply_pairs((clamp(x, -2000.0, 2000.0), 0.0), LN2)))


def expm1_unchecked(x):
    exponent, high, low = reduce_exponent(clamp(x, -50.0, 710.0))
    rest, error = add_exactly(high, low)
    growth = rest + (error + exp_series(rest))
    return apply_exponent(1 - apply_exponent(1.0, -exponent) + growth, exponent) if exponent else copysign(growth, x)


def expm1(x):
    return require_finite_result(x, expm1_unchecked(x))


def tanh(x):
    growth = expm1_unchecked(2 * clamp(abs(x), 0.0, 20.0))
    return copysign(growth / (growth + 2), x)


def half_exp(x):
    """Return exp(x) / 2, which is finite for slightly larger `x` than exp(x) is."""
    return exp_of_pair(add_exactly(x, -LN2[0]))


def sinh(x):
    growth = expm1_unchecked(abs(x))
    magnitude = (growth + growth / (growth + 1)) / 2 if abs(x) < 20 else half_exp(abs(x))
    return require_finite_result(x, copysign(magnitude, x))


def cosh(x):
    half = half_exp(abs(x))
    return require_finite_result(x, half + 0.25 / half if x else 1.0)


# exp_float32 and tanh_float32 define the bitwise results in single precision.

EXP_SERIES_FLOAT32 = tuple(1 / math.factorial(power) for power in range(2, 7))
LN2_LOW_FLOAT32 = math.log(2) - 355 / 512


def expm1_series_float32(x):
    second, third, fourth, fifth, sixth = EXP_SERIES_FLOAT32
    return x + x * x * (second + x * (third + x * (fourth + x * (fifth + x * sixth))))


def exp_float32(value):
    """Return exp(value) with relative error at most 3e-7, or inf above 88. It raises only where CPython does."""
    require(not MAX_EXP_ARGUMENT < value < inf, OverflowError, RANGE)
    x = value if value > -87.0 else -87.0
    x = x if x < 88.0 else 88.0
    multiple = x * LOG2_E[0] + 1.5 * 2**23 - 1.5 * 2**23
    rest = x - multiple * (355 / 512) - multiple * LN2_LOW_FLOAT32
    result = (1 + expm1_series_float32(rest)) * float32_from_bits(int(multiple) + 127 << 23)
    beyond = 0.0 if value < -87.0 else value * inf
    return result if x == value else beyond


def tanh_float32(x):
    doubled = 2 * (10.0 if abs(x) > 10 else abs(x))
    growth = expm1_series_float32(doubled) if doubled < 0.3 else exp_float32(doubled) - 1
    return copysign(growth / (growth + 2), x)


# Logarithms and powers.


def frexp(x):
    is_subnormal = abs(x) < 2.0**-1022
    normal = x * 2.0**54 if is_subnormal else x
    word = high_word(normal)
    mantissa = join_words(word & ~(2047 << 20) | 1022 << 20, low_word(normal))
    return (mantissa, (word >> 20 & 2047) - 1022 - 54 * is_subnormal) if x and isfinite(x) else (x, 0)


def ldexp(x, exponent):
    mantissa, base_exponent = frexp(x)
    return require_finite_result(x, apply_exponent(mantissa, clamp(float(exponent) + base_exponent, -1100.0, 1100.0)))


def reduce_mantissa(x):
    """Return (exponent, fraction) such that x = 2^exponent · (1 + fraction), with 1 + fraction in [√½, √2]."""
    mantissa, exponent = frexp(x)
    return (exponent - 1, 2 * mantissa - 1) if mantissa < 0.5**0.5 else (exponent, mantissa - 1)


def finish_log(x, result):
    """Return `result` for a finite positive `x`; otherwise check the domain and return log's special value."""
    require(not x <= 0, ValueError, DOMAIN)
    return result if 0 < x < inf else -inf if x == 0 else x if x > 0 else nan


def log_unchecked(x):
    """Return log(x), using log(1 + f) = 2 atanh(s), where s = f / (2 + f) and so 2s = f − sf."""
    exponent, fraction = reduce_mantissa(x)
    ratio = fraction / (2 + fraction)
    square = ratio * ratio
    higher_terms = square * (TWO_THIRDS[0] + square * evaluate_polynomial(ATANH_SERIES[:10], square))
    return exponent * LN2_HIGH + (fraction + (exponent * LN2_LOW - ratio * (fraction - higher_terms)))


def log(x):
    return finish_log(x, log_unchecked(x))


def log_as_pair(x):
    exponent, fraction = reduce_mantissa(x)
    denominator, denominator_error = add_exactly(2.0, fraction)
    quotient = fraction / denominator
    product, product_error = multiply_exactly(quotient, denominator)
    ratio = quotient, (fraction - product - product_error - quotient * denominator_error) / denominator
    square = multiply_pairs(ratio, ratio)
    cube = multiply_pairs(square, ratio)
    cubic_term = multiply_pairs(cube, TWO_THIRDS)
    higher_terms = cube[0] * square[0] * evaluate_polynomial(ATANH_SERIES, square[0])
    series, series_error = add_exactly(2 * quotient, cubic_term[0])
    high, error = add_exactly(exponent * LN2_HIGH, series)
    return add_exactly(high, error + series_error + 2 * ratio[1] + cubic_term[1] + higher_terms + exponent * LN2_LOW)


def log2(x):
    high, low = multiply_pairs(log_as_pair(x), LOG2_E)
    return finish_log(x, high + low)


def log10(x):
    high, low = multiply_pairs(log_as_pair(x), LOG10_E)
    return finish_log(x, high + low)


def log1p_unchecked(x):
    total, error = add_exactly(1.0, x)
    return log_unchecked(total) + error / total if x else x


def log1p(x):
    return finish_log(1 + x, log1p_unchecked(x))


def asinh(x):
    size = abs(x)
    if size > 1e9:
        return copysign(log_unchecked(size) + LN2[0], x) if size < inf else x
    return copysign(log1p_unchecked(size + size * size / (1 + sqrt(1 + size * size))), x) if size == size else x


def acosh(x):
    require(not x < 1, ValueError, DOMAIN)
    if x > 1e9:
        return log_unchecked(x) + LN2[0] if x < inf else x
    return log1p_unchecked(x - 1 + sqrt((x - 1) * (x + 1))) if x >= 1 else nan


def atanh(x):
    size = abs(x)
    require(not size >= 1, ValueError, DOMAIN)
    return copysign(log1p_unchecked(2 * size / (1 - size)) / 2 if size < 1 else inf if size == 1 else nan, x)


def pow_of_magnitude(x, y):
    """Return x ** y for x ≥ 0."""
    if x == 1 or y == 0:
        return 1.0
    if isnan(x) or isnan(y):
        return nan
    if x == 0 or x == inf:
        return inf if (x > 1) == (y > 0) else 0.0
    return exp_of_pair(multiply_pairs(log_as_pair(x), (clamp(y, -1e20, 1e20), 0.0)))


def pow(x, y):
    """Return x ** y, with fast paths for the exponents 2, 3, −1 and 0.5."""
    is_finite, is_integer = isfinite(x) and isfinite(y), floor(y) == y
    require(not (x == 0 and y < 0 and is_finite), ZeroDivisionError, "zero to a negative power")
    is_complex = x < 0 and is_finite and not is_integer
    require(not is_complex, ValueError, "a negative number to a fractional power")
    if y == 2:
        result = x * x
    elif y == 3:
        result = x * x * x
    elif y == -1:
        result = 1 / x
    elif y == 0.5:
        result = sqrt(abs(x))
    else:
        result = pow_of_magnitude(abs(x), y)
        result = copysign(result, x) if is_integer and floor(y / 2) != y / 2 else result
    require(isfinite(result) or not is_finite, OverflowError, "the result of ** is too large")
    return nan if is_complex or (isnan(y) and x != 1) else result


def cbrt(x):
    root = pow_of_magnitude(abs(x), 1 / 3)
    return copysign(root + (abs(x) / (root * root) - root) / 3 if 0 < root < inf else root, x)


def hypot(x, y):
    max_magnitude = abs(x) if abs(x) > abs(y) else abs(y)
    factor = 2.0**-600 if max_magnitude > 2.0**500 else 2.0**600 if max_magnitude < 2.0**-500 else 1.0
    result = sqrt(x * factor * (x * factor) + y * factor * (y * factor)) / factor
    return inf if abs(x) == inf or abs(y) == inf else result


# Trigonometry.


def compute_sin_and_cos(x):
    require(not abs(x) > MAX_ANGLE, ValueError, "an angle must be at most 1e15 in size")
    shifted = x * (2 / math.pi) + ROUNDER
    multiple, quadrant = shifted - ROUNDER, low_word(shifted)
    first, first_error = multiply_exactly(multiple, HALF_PI[0])
    second, second_error = multiply_exactly(multiple, HALF_PI[1])
    high, low = add_exactly(x - first - first_error, -second)
    angle, error = add_exactly(high, low - second_error - multiple * HALF_PI[2])
    square = angle * angle
    sine = angle + (error + angle * square * evaluate_polynomial(SIN_SERIES, square))
    cosine = 1 - (square / 2 + (angle * error - square * square * evaluate_polynomial(COS_SERIES, square)))
    sine, cosine = (cosine, -sine) if quadrant & 1 else (sine, cosine)
    return (-sine, -cosine) if quadrant & 2 else (sine if x else x, cosine)


def sin(x):
    return compute_sin_and_cos(x)[0]


def cos(x):
    return compute_sin_and_cos(x)[1]


def tan(x):
    sine, cosine = compute_sin_and_cos(x)
    return sine / cosine


def atan2(y, x):
    is_steep = abs(y) > abs(x)
    small, large = (abs(x), abs(y)) if is_steep else (abs(y), abs(x))
    slope = (1.0 if large else 0.0) if small == large else small / large
    is_diagonal = slope > 0.42
    rest = (slope - 1) / (slope + 1) if is_diagonal else slope
    angle = rest + rest * rest * rest * evaluate_polynomial(ATAN_SERIES, rest * rest)
    angle = HALF_PI[0] / 2 + (angle + HALF_PI[1] / 2) if is_diagonal else angle
    angle = HALF_PI[0] - (angle - HALF_PI[1]) if is_steep else angle
    return copysign(2 * HALF_PI[0] - (angle - 2 * HALF_PI[1]) if high_word(x) < 0 else angle, y)


def atan(x):
    return atan2(x, 1.0)


def asin(x):
    require(not abs(x) > 1, ValueError, DOMAIN)
    return atan2(x, sqrt((1 - x) * (1 + x)))


def acos(x):
    require(not abs(x) > 1, ValueError, DOMAIN)
    return atan2(sqrt((1 - x) * (1 + x)), x)


# Special functions.


def compute_gaussian(x):
    """Return exp(−x²) / √π."""
    square, error = multiply_exactly(x, x)
    return exp_of_pair((-square, -error)) * (1 / 3.141592653589793**0.5)


def erf_by_series(x):
    total = 1.0
    for term in range(40, 0, -1):
        total = 1 + total * (x * x) * (1 / (term + 0.5))
    return 2 * x * total * compute_gaussian(x)


def erfc_by_fraction(x, depth):
    """Return erfc(x) for x ≥ 1, from `depth` terms of Laplace's continued fraction."""
    x = denominator = clamp(x, 0.0, 30.0)
    for term in range(depth, 0, -1):
        denominator = x + term / 2 / denominator
    return compute_gaussian(x) / denominator


def erf(x):
    return erf_by_series(x) if abs(x) < 2 else copysign(1 - erfc_by_fraction(abs(x), 50), x)


def erfc(x):
    if abs(x) < 1:
        return 1 - erf_by_series(x)
    tail = erfc_by_fraction(abs(x), 220)
    return 2 - tail if x < 0 else tail


def shift_gamma_argument(x):
    """Return (shifted, product, correction) for evaluating Γ(x) by Stirling's series.

    Γ(x) = Γ(shifted + error) / product, where `shifted` is large enough for the series.
    """
    product, count = 1.0, 0
    for step in range(10):
        if x + step < 10:
            product, count = product * (x + step), count + 1
    shifted, error = add_exactly(x, float(count))
    series = evaluate_polynomial(STIRLING_SERIES, 1 / (shifted * shifted)) / shifted
    return shifted, product, series + error * log_unchecked(shifted)


def sin_of_pi_times(x):
    integer = floor(x + 0.5)
    sine = compute_sin_and_cos(math.pi * (x - integer))[0]
    return sine if floor(integer / 2) == integer / 2 else -sine


def gamma(x):
    require(not (x <= 0 and floor(x) == x), ValueError, DOMAIN)
    shifted, product, correction = shift_gamma_argument(clamp(abs(x), 0.0, 200.0))
    root = pow_of_magnitude(shifted, shifted / 2 - 0.25)
    partial = root * exp_of_pair(add_exactly(-shifted, correction)) * (2 * 3.141592653589793) ** 0.5 / product
    if x < 0:
        return require_finite_result(x, -math.pi / sin_of_pi_times(x) / root / (partial * x))
    is_tabulated = floor(x) == x and 1 <= x <= len(FACTORIALS)
    return require_finite_result(x, FACTORIALS[int(x) - 1] if is_tabulated else partial * root)


def lgamma(x):
    require(not (-inf < x <= 0 and floor(x) == x), ValueError, DOMAIN)
    shifted, product, correction = shift_gamma_argument(abs(x))
    result = (shifted - 0.5) * (log_unchecked(shifted) - 1) + (0.4189385332046727 + correction) - log_unchecked(product)
    if x < 0:
        result = log_unchecked(math.pi / abs(sin_of_pi_times(x))) - log_unchecked(-x) - result
    return require_finite_result(x, 0.0 if x in (1, 2) else result if isfinite(x) else abs(x))


# Exact operations on floats.


def fmod(x, y):
    require(isnan(x) or isnan(y) or (y != 0 and isfinite(x)), ValueError, DOMAIN)
    return remainder(x, y)


def divmod_floats(x, y):
    """Return divmod(x, y).

    The remainder has the sign of y, and the quotient is the integer nearest to (x − remainder) / y.
    """
    rest = remainder(x, y)
    quotient = (x - rest) / y
    if rest and (rest < 0) != (y < 0):
        rest, quotient = rest + y, quotient - 1
    integer = floor(quotient) + (quotient - floor(quotient) > 0.5)
    return integer if quotient else copysign(0.0, x / y), rest if rest else copysign(0.0, y)


def modf(x):
    integer = copysign(floor(abs(x)), x)
    return copysign(0.0 if abs(x) == inf else x - integer, x), integer


def nextafter(x, target):
    if isnan(x) or isnan(target) or x == target:
        return target if x == x else x
    if x == 0:
        return copysign(5e-324, target)
    low = (low_word(x) & 2**32 - 1) + (1 if (x < target) == (x > 0) else -1)
    return join_words(high_word(x) + (low >> 32), low)


def round_half_even(x):
    return copysign(abs(x) + 2.0**52 - 2.0**52, x) if abs(x) < 2.0**52 else x


def round_to_digits(x, digits):
    power = POWERS_OF_TEN[digits]
    scaled, error = multiply_exactly(x, power)
    integer = round_half_even(scaled)
    if abs(scaled - integer) == 0.5 and error:
        integer = scaled + copysign(0.5, error)
    return integer / power if abs(scaled) < 2.0**53 else x


def isclose(x, y, relative_tolerance, absolute_tolerance):
    gap = abs(x - y)
    is_relatively_close = gap <= abs(relative_tolerance * x) or gap <= abs(relative_tolerance * y)
    return x == y or (isfinite(x) and isfinite(y) and (is_relatively_close or gap <= absolute_tolerance))


def sum_compensated(*terms):
    total, compensation = terms[0], 0.0
    for term in terms[1:]:
        total, error = add_exactly(total, term)
        compensation += error
    return total + compensation if compensation and isfinite(compensation) else total


# Integer functions, which are lowered with implicit checks for overflow.


def pow_integers(base, exponent):
    result = 1
    while exponent > 0:
        if exponent & 1:
            result *= base
        exponent >>= 1
        if exponent:
            base *= base
    return result


def gcd(x, y):
    while y:
        x, y = y, x % y
    return abs(x)


def factorial(number):
    require(number >= 0, ValueError, "factorial() of a negative number")
    require(number < len(FACTORIALS), OverflowError, "factorial() needs more than 64 bits")
    return FACTORIALS[number]


def comb(total, subset_size):
    require(total >= 0 and subset_size >= 0, ValueError, "comb() of a negative number")
    result = int(subset_size <= total)
    for count in range(1, min(subset_size, total - subset_size) + 1):
        common = gcd(result, count)
        result = result // common * ((total - count + 1) // (count // common))
    return result


CHECKED_FUNCTIONS = {pow_integers, gcd, factorial, comb}


def _bound_exp(argument: Bounds) -> Bounds:
    return Bounds(0.0, 2 * math.exp(argument.high) + 1 if argument.high < 87 else inf, argument.may_be_nan)


def _bound_tanh(argument: Bounds) -> Bounds:
    return Bounds(-1.0, 1.0, argument.may_be_nan)


RESULT_BOUNDS = {exp: _bound_exp, exp_float32: _bound_exp, tanh: _bound_tanh, tanh_float32: _bound_tanh}
