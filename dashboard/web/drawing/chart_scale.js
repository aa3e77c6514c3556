// Maps the values of one chart axis to pixels, and chooses its ticks.
import { formatCompactCount, formatNumber, formatPowerOfTen } from "./format.js";

export class Scale {
  // `axis` is {min?, max?, isLog?, isTime?}. A missing bound is fitted to `values`.
  constructor(axis, values, maxTickCount) {
    const finiteValues = values.filter(Number.isFinite);
    let min = axis.min ?? (finiteValues.length ? Math.min(...finiteValues) : 0);
    let max = axis.max ?? (finiteValues.length ? Math.max(...finiteValues) : 1);
    if (axis.isLog) {
      min = Math.max(min, 1);
      max = axis.max ?? 10 ** Math.ceil(Math.log10(Math.max(max, 10 * min)));
      this.ticks = listPowersOfTen(min, max, maxTickCount);
    } else {
      const padding = max - min > 1e-9 * Math.abs(max) ? 0 : Math.abs(max) / 10 || 1;
      [min, max] = [axis.min ?? min - padding, max + padding];
      const step = Math.max(getTickStep((max - min) / maxTickCount), axis.isTime ? 1 : 0);
      min = axis.min ?? step * Math.floor(min / step);
      max = axis.max === undefined || padding ? step * Math.ceil(max / step) : max;
      this.ticks = listMultiples(min, max, step);
    }
    Object.assign(this, { axis, min, max, startPixel: 0, endPixel: 1 });
  }

  toPixel(value) {
    const transform = this.axis.isLog ? (input) => Math.log(Math.max(input, 1)) : Number;
    const fraction = (transform(value) - transform(this.min)) / (transform(this.max) - transform(this.min));
    return this.startPixel + fraction * (this.endPixel - this.startPixel);
  }

  toValue(pixel) {
    const fraction = (pixel - this.startPixel) / (this.endPixel - this.startPixel);
    return this.axis.isLog ? this.min * (this.max / this.min) ** fraction : this.min + fraction * (this.max - this.min);
  }

  contains(value) {
    return Math.max(value, this.axis.isLog ? 1 : -Infinity) >= this.min && value <= this.max;
  }

  formatTick(value) {
    if (!this.axis.isTime) return Math.abs(value) >= 1000 ? formatCompactCount(value) : formatNumber(value);
    return this.axis.isLog ? formatPowerOfTen(value) : formatCompactCount(value);
  }
}

// The smallest of 1, 2 and 5 times a power of ten that is at least `minStep`.
function getTickStep(minStep) {
  const power = 10 ** Math.floor(Math.log10(minStep));
  return [1, 2, 5, 10].find((factor) => factor * power >= minStep) * power;
}

function listMultiples(min, max, step) {
  const [first, last] = [Math.ceil(min / step - 1e-9), Math.floor(max / step + 1e-9)];
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step + 0);
}

function listPowersOfTen(min, max, maxTickCount) {
  const [minExponent, maxExponent] = [min, max].map(Math.log10);
  const step = Math.ceil((maxExponent - minExponent) / (2 * maxTickCount));
  return listMultiples(minExponent, maxExponent, step).map((exponent) => 10 ** exponent);
}
