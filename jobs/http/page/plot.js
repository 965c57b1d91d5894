// A chart on a canvas, with a tip under the pointer and, if asked for, zoom.
"use strict";

const NARROWEST_VIEW = 8;

class Plot {
  // An axis is {label, whole, format, logarithmic, fromZero}.
  constructor(box, xAxis, yAxis, {zooms = false} = {}) {
    Object.assign(this, {box, xAxis, yAxis, layers: [], whole: [0, 1], view: [0, 1], isDue: false});
    this.canvas = element("canvas", {role: "img"});
    this.tip = element("div.tip", {hidden: true});
    box.append(this.canvas, this.tip);
    this.redraw = () => {
      if (!this.isDue) requestAnimationFrame(() => this.draw());
      this.isDue = true;
    };
    this.observer = new ResizeObserver(this.redraw);
    this.observer.observe(box);
    darkScheme.addEventListener("change", this.redraw);
    this.canvas.onpointermove = (event) => (this.grip === undefined ? this.showTip(event) : this.drag(event));
    this.canvas.onpointerleave = () => (this.tip.hidden = true);
    if (zooms) this.listenForZoom();
  }

  close() {
    this.observer.disconnect();
    darkScheme.removeEventListener("change", this.redraw);
  }

  // The zoom stays as long as the ends do.
  show(layers, low, high) {
    if (low !== this.whole[0] || high !== this.whole[1]) this.view = this.whole = [low, high];
    this.layers = layers;
    this.canvas.ariaLabel = `${this.yAxis.label} against ${this.xAxis.label}`;
    this.redraw();
  }

  look(low, width) {
    const [first, last] = this.whole;
    const fitted = Math.min(Math.max(width, NARROWEST_VIEW), last - first);
    const begin = Math.min(Math.max(low, first), last - fitted);
    this.view = [begin, begin + fitted];
    this.redraw();
  }

  zoom(factor, centre = (this.view[0] + this.view[1]) / 2) {
    const [low, high] = this.view;
    const kept = Math.max(1 / factor, Math.min(1, NARROWEST_VIEW / (high - low)));
    this.look(centre - (centre - low) * kept, (high - low) * kept);
  }

  pan(share) {
    const [low, high] = this.view;
    this.look(low + share * (high - low), high - low);
  }

  drag(event) {
    this.pan(((this.grip - event.offsetX) * devicePixelRatio) / (this.x.to - this.x.from));
    this.grip = event.offsetX;
  }

  listenForZoom() {
    const {canvas} = this;
    const keys = {
      "+": () => this.zoom(2), "-": () => this.zoom(1 / 2), "0": () => this.look(0, Infinity),
      ArrowLeft: () => this.pan(-0.2), ArrowRight: () => this.pan(0.2),
    };
    canvas.tabIndex = 0;
    canvas.onkeydown = (event) => keys[event.key]?.();
    canvas.ondblclick = keys["0"];
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.grip = event.offsetX;
      this.tip.hidden = true;
    };
    canvas.onlostpointercapture = () => (this.grip = undefined);
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoom(2 ** (-pixels / 200), this.x.value(event.offsetX * devicePixelRatio));
    }, {passive: false});
  }

  tipText(left, top) {
    const distance = (point) => Math.hypot(this.x.pixel(point.x) - left, this.y.pixel(point.y) - top);
    const points = this.layers.flatMap((layer) => layer.points ?? []);
    if (points.length) {
      const nearest = points.reduce((a, b) => (distance(b) < distance(a) ? b : a));
      return distance(nearest) < 30 * devicePixelRatio ? nearest.tip : null;
    }
    if (left < this.x.from || left > this.x.to || top > this.y.from) return null;
    return `${this.xAxis.label} ${grouped(Math.round(this.x.value(left)))}, ${rounded(this.y.value(top))}`;
  }

  showTip({offsetX, offsetY}) {
    const text = this.x && this.tipText(offsetX * devicePixelRatio, offsetY * devicePixelRatio);
    this.tip.hidden = !text;
    this.tip.textContent = text;
    const fitsRight = offsetX + 14 + this.tip.offsetWidth < this.box.clientWidth;
    this.tip.style.left = `${fitsRight ? offsetX + 14 : offsetX - 14 - this.tip.offsetWidth}px`;
    this.tip.style.top = `${offsetY + 10}px`;
  }

  verticalEnds(x) {
    const spans = this.layers.map((layer) => layer.span(x));
    let low = Math.min(...spans.map((span) => span[0]));
    const high = Math.max(...spans.map((span) => span[1]));
    if (!(low <= high)) return [this.yAxis.logarithmic ? 0.9 : 0, 2];
    if (this.yAxis.logarithmic) return [low / 1.25, Math.max(high, 2 * low) * 1.25];
    if (this.yAxis.fromZero) low = Math.min(low, 0);
    const margin = 0.05 * (high - low || Math.abs(high) || 1);
    return [low - margin, high + margin];
  }

  draw() {
    this.isDue = false;
    const {canvas, box} = this;
    const ratio = devicePixelRatio;
    const [width, height] = [box.clientWidth, box.clientHeight].map((size) => Math.round(size * ratio));
    if (width < 150 * ratio) return;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, {width, height});
    const pen = canvas.getContext("2d", {alpha: false});
    const [left, right, top, bottom] = [78, 26, 8, 40].map((margin) => Math.round(margin * ratio));
    const x = (this.x = new Scale(...this.view, left, width - right, this.xAxis.logarithmic));
    const y = (this.y = new Scale(...this.verticalEnds(x), height - bottom, top, this.yAxis.logarithmic));
    pen.fillStyle = canvasColour("card");
    pen.fillRect(0, 0, width, height);
    pen.font = `${12 * ratio}px system-ui, sans-serif`;
    pen.lineJoin = "bevel";
    drawAxes(pen, x, y, this.xAxis, this.yAxis, ratio);
    pen.save();
    pen.beginPath();
    pen.rect(x.from, 0, x.to - x.from, y.from);
    pen.clip();
    for (const layer of this.layers) layer.draw(pen, x, y, ratio);
    pen.restore();
  }
}
