// Past runs, as a chart and a table.
"use strict";

const RUNS_SHOWN = 200;
const RUN_METRICS = {
  "Traces per second": (run) => run.traces_per_second,
  "Seconds": (run) => run.seconds,
  "Peak memory in MiB": (run) => run.peak_memory_bytes / 2 ** 20,
};

const historyPlot = new Plot($("history-plot"), {label: "Run, oldest first", whole: true}, {});
let pastRuns = [];

function runRow(run) {
  const findings = Object.entries(run.results ?? {}).map(([section, found]) => `[${section}] ${headline(found)}`);
  const href = run.result && apiUrl("report", {output: parentOf(run.result)});
  return element("tr",
    element("td", localTime(run.started)), element("td", run.name), element("td", badge(run.status)),
    element("td", run.backend),
    element("td.number", run.input?.traces_used ? grouped(run.input.traces_used) : ""),
    element("td.number", run.seconds ? duration(run.seconds) : ""),
    element("td.muted", run.error ? shortened(run.error) : findings.map((line) => element("div", line))),
    element("td", href ? element("a", {href, target: "_blank"}, "Report") : null));
}

function drawHistory() {
  const label = $("history-metric").value;
  const runs = pastRuns.filter((run) => [run.name, ""].includes($("history-name").value));
  const names = [...new Set(runs.map((run) => run.name))];
  const points = runs.map((run, i) => {
    const y = run.status === "done" ? (RUN_METRICS[label](run) ?? NaN) : NaN;
    return {name: run.name, x: i + 1, y, tip: `${run.name}\n${localTime(run.started)}\n${label}: ${rounded(y)}`};
  });
  historyPlot.yAxis = {label, fromZero: true};
  const layers = names.map((name, i) => new PointLayer(i, points.filter((point) => point.name === name)));
  historyPlot.show(layers, 0.5, Math.max(runs.length, 1) + 0.5);
  $("history-legend").replaceChildren(...names.map((name, i) => element("span", swatch(i), name)));
  $("history-rows").replaceChildren(...runs.map(runRow).reverse());
}

const refreshHistory = oneAtATime(() => attempt("history-error", async () => {
  const {runs, hidden, warnings} = await get("history", {last: RUNS_SHOWN});
  pastRuns = runs;
  const names = [...new Set(runs.map((run) => run.name))].sort();
  fillSelect($("history-name"), [["", "All"], ...names.map((name) => [name, name])]);
  $("history-foot").textContent = [
    runs.length ? "" : "No run is on record.",
    runs.length + hidden === RUNS_SHOWN ? `These are of the last ${RUNS_SHOWN} runs.` : "",
    hidden ? `Not shown: ${counted(hidden, "run")} in other folders.` : "",
    ...warnings,
  ].join(" ").trim();
  drawHistory();
}));

fillSelect($("history-metric"), Object.keys(RUN_METRICS).map((label) => [label, label]));
$("history-metric").onchange = $("history-name").onchange = drawHistory;
