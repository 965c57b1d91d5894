// A plot's colours, scales and labelled axes.
"use strict";

const SERIES_COLOURS = 10;

// A colour is the number of a series, or the name of a variable in style.css.
const cssColour = (colour) =>
  `var(--${typeof colour === "number" ? `series-${colour % SERIES_COLOURS}` : colour})`;

const colourCache = new Map();
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
darkScheme.addEventListener("change", () => colourCache.clear());

function canvasColour(colour) {
  if (!colourCache.has(colour)) {
    const name = cssColour(colour).slice("var(".length, -1);
    colourCache.set(colour, getComputedStyle(document.documentElement).getPropertyValue(name));
  }
  return colourCache.get(colour);
}

// Maps values to pixels and back.
class Scale {
  constructor(low, high, from, to, isLogarithmic) {
    Object.assign(this, {low, high, from, to, isLogarithmic});
    this.start = this.straighten(low);
    this.slope = (to - from) / (this.straighten(high) - this.start);
  }

  straighten(value) {
    return this.isLogarithmic ? Math.log(value) : value;
  }

  pixel(value) {
    return this.from + (this.straighten(value) - this.start) * this.slope;
  }

  value(pixel) {
    const straight = this.start + (pixel - this.from) / this.slope;
    return this.isLogarithmic ? Math.exp(straight) : straight;
  }

  // Round values, about `spacing` pixels apart or more.
  ticks(spacing, wholeOnly) {
    const room = Math.max(1, Math.abs(this.to - this.from) / spacing);
    const ticks = [];
    if (this.isLogarithmic && this.high / this.low > 8) {
      const multiples = Math.log10(this.high / this.low) * 3 > room ? [1] : [1, 2, 5];
      for (let decade = 10 ** Math.floor(Math.log10(this.low)); decade <= this.high; decade *= 10)
        ticks.push(...multiples.map((multiple) => multiple * decade));
      return ticks.filter((tick) => tick >= this.low && tick <= this.high);
    }
    const least = Math.max((this.high - this.low) / room, wholeOnly ? 1 : 0);
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * [1, 2, 5, 10].find((multiple) => multiple * decade >= least);
    const first = Math.ceil(this.low / step);
    for (let i = 0; i <= room + 1 && (first + i) * step <= this.high; i++) ticks.push((first + i) * step + 0);
    return ticks;
  }
}

const tickFormat = new Intl.NumberFormat("en-US", {maximumSignificantDigits: 10});

// `axis` is {label, whole, format}.
const tickText = (axis, value) => (axis.format ?? tickFormat.format)(value);

// All with exponents if one would not fit `room` in full.
function uprightTickTexts(pen, axis, ticks, room) {
  const texts = ticks.map((tick) => tickText(axis, tick));
  if (texts.every((text) => pen.measureText(text).width <= room)) return texts;
  return ticks.map((tick) => (tick ? Number(tick.toPrecision(10)).toExponential().replace("+", "") : "0"));
}

function drawAxes(pen, x, y, xAxis, yAxis, ratio) {
  pen.textBaseline = "middle";
  const rule = (...box) => {
    pen.fillStyle = canvasColour("grid");
    pen.fillRect(...box.map(Math.round));
    pen.fillStyle = canvasColour("muted");
  };
  pen.textAlign = "right";
  const ticks = y.ticks(36 * ratio, yAxis.whole);
  const room = x.from - 8 * ratio;
  const texts = uprightTickTexts(pen, yAxis, ticks, room);
  for (const [i, tick] of ticks.entries()) {
    rule(x.from, y.pixel(tick), x.to - x.from, ratio);
    pen.fillText(texts[i], room, y.pixel(tick), room);
  }
  pen.textAlign = "center";
  for (const tick of x.ticks(96 * ratio, xAxis.whole)) {
    rule(x.pixel(tick), y.to, ratio, y.from - y.to);
    pen.fillText(tickText(xAxis, tick), x.pixel(tick), y.from + 13 * ratio);
  }
  pen.fillStyle = canvasColour("muted");
  pen.fillText(xAxis.label, (x.from + x.to) / 2, y.from + 31 * ratio);
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.fillText(yAxis.label, -(y.from + y.to) / 2, 8 * ratio);
  pen.restore();
}
