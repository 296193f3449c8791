// Maps between a trace's time and the screen. A position runs from 0 to 1 over the whole trace.
const [TIME, POSITION] = [0, 1];
const MOST_ZOOM = 4096;

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Axis {
  // The part that is in view.
  from = 0;
  width = 1;

  constructor(knots) {
    this.knots = knots;
  }

  position(time) {
    return this.#interpolate(time, TIME, POSITION);
  }

  time(position) {
    return this.#interpolate(position, POSITION, TIME);
  }

  // 0 is the left edge of the view, and 1 its right edge.
  share(position) {
    return (position - this.from) / this.width;
  }

  positionAt(share) {
    return this.from + share * this.width;
  }

  folds() {
    return this.knots.flatMap(([time, position, folded], index) => {
      if (!folded) return [];
      const [startTime, start] = this.knots[index - 1];
      const fold = { left: this.share(start), right: this.share(position), ms: time - startTime };
      return fold.right > 0 && fold.left < 1 ? [fold] : [];
    });
  }

  zoom(factor, around) {
    this.width = clamp(this.width / factor, 1 / MOST_ZOOM, 1);
    this.#lookFrom(around);
  }

  // Returns whether the view had to move.
  reveal(position) {
    const [before, share] = [this.from, this.share(position)];
    if (share < 0 || share > 0.9) this.#lookFrom(position);
    return this.from !== before;
  }

  #lookFrom(position) {
    this.from = clamp(position - this.width / 4, 0, 1 - this.width);
  }

  #interpolate(value, given, wanted) {
    let [low, high] = [0, this.knots.length - 1];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.knots[middle][given] <= value) low = middle;
      else high = middle;
    }
    const [a, b] = [this.knots[low], this.knots[high]];
    const share = clamp((value - a[given]) / (b[given] - a[given]), 0, 1);
    return a[wanted] + share * (b[wanted] - a[wanted]);
  }
}
