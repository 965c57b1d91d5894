// Benchmark history: a chart for each figure of one case.
"use strict";

let benchmarkRuns = [];
let benchmarkPlots = [];

function metricCard(runs, name, metric) {
  const points = runs.map((run, i) => {
    const y = run.cases[name].metrics[metric] ?? NaN;
    const lines = [rounded(y), localTime(run.date), run.commit, run.machine?.cpu];
    return {x: i, y, tip: lines.filter(Boolean).join("\n")};
  });
  const layers = [new PointLayer(0, points)];
  const target = runs.at(-1).cases[name].targets?.[metric];
  if (Number.isFinite(target)) layers.push(new LevelLayer(target, "target"));
  const box = element("div.plot.low");
  const days = {label: "Date of the run", whole: true, format: (i) => localTime(runs[i].date).slice(0, 10)};
  const plot = new Plot(box, days, {label: metric.split(".").at(-1).replaceAll("_", " "), fromZero: true});
  plot.show(layers, -0.5, runs.length - 0.5);
  benchmarkPlots.push(plot);
  const latest = rounded(layers[0].points.at(-1).y);
  return element("div.card", element("div.bar", element("h2", metric), element("span.mono", latest)), box);
}

function drawBenchmarks() {
  const name = $("benchmark-case").value;
  const runs = benchmarkRuns.filter((run) => Object.hasOwn(run.cases, name));
  const metrics = new Set(runs.flatMap((run) => Object.keys(run.cases[name].metrics)));
  for (const plot of benchmarkPlots) plot.close();
  benchmarkPlots = [];
  $("benchmark-plots").replaceChildren(...[...metrics].map((metric) => metricCard(runs, name, metric)));
  const met = runs.at(-1)?.cases[name].met ?? null;
  $("benchmark-facts").replaceChildren(
    runs.length ? `${counted(runs.length, "run")} ` : "No benchmark is on record.",
    met === null ? "" : met ? badge("target met", "good") : badge("target missed", "error"));
}

const refreshBenchmarks = oneAtATime(() => attempt("benchmarks-error", async () => {
  const {runs, warnings} = await get("benchmarks");
  const hasFigures = ([, {metrics}]) => Object.keys(metrics).length > 0;
  const names = new Set(runs.flatMap((run) => Object.entries(run.cases).filter(hasFigures).map(([name]) => name)));
  benchmarkRuns = runs;
  fillSelect($("benchmark-case"), [...names].sort().map((name) => [name, name]));
  drawBenchmarks();
  if (warnings.length) throw new Error(warnings.map(shortened).join("\n"));
}));

$("benchmark-case").onchange = drawBenchmarks;
