// The Look back slider. Its scale is half logarithmic and half linear, so that early and late rounds can be reached.

const KEY_STEPS = { ArrowLeft: -0.01, ArrowDown: -0.01, ArrowRight: 0.01, ArrowUp: 0.01, PageDown: -0.1, PageUp: 0.1 };

export class Timeline {
  #slider;
  #firstRound = 0;
  #lastRound = 0;
  #round = 0;
  #isDragging = false;

  // `onSeek` receives the round, and whether it must be reached exactly.
  constructor(slider, onSeek) {
    this.#slider = slider;
    const seek = (round, isExact) => {
      this.#round = round;
      onSeek(round, isExact);
    };
    slider.addEventListener("input", () => seek(this.#toRound(slider.value / slider.max), false));
    slider.addEventListener("pointerdown", () => (this.#isDragging = true));
    for (const type of ["pointerup", "pointercancel", "change"]) slider.addEventListener(type, () => (this.#isDragging = false));
    // A native key step can be shorter than one round, or than the distance that an inexact seek snaps back.
    slider.addEventListener("keydown", (event) => {
      const step = KEY_STEPS[event.key];
      if (!step || event.altKey) return;
      event.preventDefault();
      const round = this.#toRound(this.#toFraction(this.#round) + step);
      const nextRound = step > 0 ? Math.max(round, this.#round + 1) : Math.min(round, this.#round - 1);
      seek(Math.min(Math.max(nextRound, this.#firstRound), this.#lastRound), true);
      this.#moveThumb();
    });
  }

  get lastRound() {
    return this.#lastRound;
  }

  // `round` is null while the server has yet to acknowledge a seek.
  update(firstRound, lastRound, round) {
    this.#firstRound = firstRound;
    this.#lastRound = lastRound;
    this.#round = round ?? this.#round;
    if (round !== null && !this.#isDragging) this.#moveThumb();
  }

  #moveThumb() {
    this.#slider.value = this.#slider.max * this.#toFraction(this.#round);
    this.#slider.ariaValueText = `round ${this.#round}`;
  }

  #toFraction(round) {
    const [offset, length] = [round - this.#firstRound, this.#lastRound - this.#firstRound];
    return length > 0 ? (Math.log1p(offset) / Math.log1p(length) + offset / length) / 2 : 1;
  }

  // The first round at or after `fraction`, by bisection.
  #toRound(fraction) {
    let [low, high] = [this.#firstRound, this.#lastRound];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      if (this.#toFraction(middle) < fraction) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
