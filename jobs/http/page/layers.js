// What a plot can show. Each layer gives the values that it spans within a scale, and then draws.
"use strict";

// Above this, a line takes many times as long to draw as its columns of pixels.
const DENSE_SAMPLES_PER_PIXEL = 0.35;

// The straight line between two samples at that place, or `otherwise` where there is none.
function between(values, place, otherwise) {
  const before = Math.floor(place);
  const after = Math.min(before + 1, values.length - 1);
  const value = before < 0 ? NaN : values[before] + (values[after] - values[before]) * (place - before);
  return Number.isFinite(value) ? value : otherwise;
}

// A value for every sample, or with `high` the band between two. Where samples are dense, each
// column of pixels shows their lowest and highest, so that no peak is lost.
class SampleLayer {
  constructor(colour, {denseOpacity = 1, thickness = 1} = {}) {
    Object.assign(this, {colour, denseOpacity, thickness, opacity: 1});
    this.values = this.lowest = this.highest = new Float64Array(0);
  }

  // Copies into memory that it keeps, so that following a capture leaves little to collect.
  load(first, stored, scale = 1, offset = 0) {
    if (this.values.length !== stored.length) this.values = new Float64Array(stored.length);
    this.values.set(stored);
    for (let i = 0; i < stored.length; i++) this.values[i] = this.values[i] * scale + offset;
    this.first = first;
    this.high = null;
    return this;
  }

  loadBand(first, low, high) {
    return Object.assign(this, {first, values: low, high});
  }

  span(x) {
    const {values, first} = this;
    const high = this.high ?? values;
    const columns = x.to - x.from;
    const step = (x.high - x.low) / columns;
    if (this.lowest.length !== columns) {
      this.lowest = new Float64Array(columns);
      this.highest = new Float64Array(columns);
    }
    this.isDense = step > DENSE_SAMPLES_PER_PIXEL;
    let [least, most] = [Infinity, -Infinity];
    for (let column = 0; column < columns; column++) {
      // Neighbours share the value at their edge, which joins them up.
      const left = x.low + column * step - first;
      const right = Math.min(left + step, values.length - 1);
      let lowest = Math.min(between(values, left, Infinity), between(values, right, Infinity));
      let highest = Math.max(between(high, left, -Infinity), between(high, right, -Infinity));
      const end = column === columns - 1 ? Math.round(right) : Math.floor(right);
      for (let i = Math.max(0, Math.ceil(left)); i <= end; i++) {
        if (values[i] < lowest && values[i] > -Infinity) lowest = values[i];
        if (high[i] > highest && high[i] < Infinity) highest = high[i];
      }
      this.lowest[column] = lowest;
      this.highest[column] = highest;
      least = Math.min(least, lowest);
      most = Math.max(most, highest);
    }
    return [least, most];
  }

  draw(pen, x, y, ratio) {
    pen.globalAlpha = this.opacity * (this.isDense ? this.denseOpacity : 1);
    pen.fillStyle = pen.strokeStyle = canvasColour(this.colour);
    if (this.isDense) this.drawColumns(pen, x, y, Math.round(this.thickness * ratio));
    else this.drawOutline(pen, x, y, ratio);
    pen.globalAlpha = 1;
  }

  drawColumns(pen, x, y, thickness) {
    for (let column = 0; column < this.lowest.length; column++) {
      const top = Math.round(y.pixel(this.highest[column]));
      const height = Math.round(y.pixel(this.lowest[column])) - top + thickness;
      if (height > 0) pen.fillRect(x.from + column, top, 1, height);
    }
  }

  drawOutline(pen, x, y, ratio) {
    const begin = Math.max(0, Math.floor(x.low - this.first));
    const end = Math.min(this.values.length - 1, Math.ceil(x.high - this.first));
    pen.beginPath();
    let isJoined = false;
    for (let i = begin; i <= end; i++) {
      const point = [x.pixel(this.first + i), y.pixel(this.values[i])];
      if (isJoined || this.high) pen.lineTo(...point);
      else pen.moveTo(...point);
      isJoined = Number.isFinite(this.values[i]);
    }
    for (let i = end; this.high && i >= begin; i--) pen.lineTo(x.pixel(this.first + i), y.pixel(this.high[i]));
    pen.lineWidth = this.thickness * ratio;
    if (this.high) pen.fill();
    else pen.stroke();
  }
}

// A few points, each {x, y, tip}, joined by a line.
class PointLayer {
  constructor(colour, points, {radius = 3} = {}) {
    Object.assign(this, {colour, radius, points: points.filter((point) => Number.isFinite(point.y))});
  }

  span() {
    const values = this.points.map((point) => point.y);
    return [Math.min(...values), Math.max(...values)];
  }

  draw(pen, x, y, ratio) {
    pen.fillStyle = pen.strokeStyle = canvasColour(this.colour);
    pen.lineWidth = 1.5 * ratio;
    pen.beginPath();
    for (const point of this.points) pen.lineTo(x.pixel(point.x), y.pixel(point.y));
    pen.stroke();
    for (const point of this.points) {
      pen.beginPath();
      pen.arc(x.pixel(point.x), y.pixel(point.y), this.radius * ratio, 0, 2 * Math.PI);
      pen.fill();
    }
  }
}

// A dashed line across, with a word on it.
class LevelLayer {
  constructor(value, label) {
    Object.assign(this, {value, label});
  }

  span() {
    return [this.value, this.value];
  }

  draw(pen, x, y, ratio) {
    pen.fillStyle = canvasColour("warning");
    const level = Math.round(y.pixel(this.value));
    for (let left = x.from; left < x.to; left += 8 * ratio) pen.fillRect(left, level, 4 * ratio, ratio);
    pen.textAlign = "right";
    pen.fillText(this.label, x.to - 4 * ratio, level + 10 * ratio);
  }
}
