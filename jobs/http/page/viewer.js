// The trace viewer: some traces over the mean and the envelope of all.
"use strict";

const MOST_OVERLAID = 50;

const tracePlot = new Plot($("trace-plot"), {label: "Sample", whole: true}, {label: "Value"}, {zooms: true});
const traceLayers = [];
const meanLayer = new SampleLayer("text", {thickness: 1.25, denseOpacity: 0.45});
const envelopeLayer = new SampleLayer("envelope");

// {name, info, indices, matches, statistics, samples}. It is replaced when another set is opened, so
// that a late answer can tell that it is not wanted.
let viewed = null;

const wholeNumber = (id, least, most) => Math.min(Math.max(least, Math.floor(Number($(id).value))), most);
const traceRange = (info) => info.traces_chosen ?? [0, info.traces];

// It names the traces that were searched, unless those are all.
function selectionText({count, traces: [begin, end]}, info) {
  const among = begin > traceRange(info)[0] ? ` among ${grouped(begin)} to ${grouped(end - 1)}` : "";
  return `${counted(count, "trace")} selected${among}`;
}

function drawViewer() {
  const {indices = [], statistics, samples, matches} = viewed;
  const hasStatistics = statistics?.traces_used > 0;
  const shown = indices.map((index, i) => [traceLayers[i], `Trace ${grouped(index)}`]);
  if (hasStatistics && $("show-envelope").checked) shown.unshift([envelopeLayer, "Lowest to highest"]);
  if (hasStatistics && $("show-mean").checked) shown.push([meanLayer, "Mean"]);
  const [first, end] = samples ?? [0, viewed.info?.samples ?? 2];
  tracePlot.show(shown.map(([layer]) => layer), first, Math.max(end - 1, first + 1));
  $("trace-legend").replaceChildren(...shown.map(([{colour}, label]) => element("span", swatch(colour), label)));

  const notes = matches ? [selectionText(matches, viewed.info)] : [];
  if (statistics) {
    const [begin, end] = traceRange(viewed.info); // which may be newer than the statistics
    const [used, stored] = [statistics.traces_used, Math.max(statistics.traces_stored, end - begin)];
    notes.push(`Mean and envelope of ${used < stored ? `${grouped(used)} of` : "all"} ${counted(stored, "trace")}`);
  }
  $("viewer-status").textContent = notes.join(" · ");
}

// Which traces to show, and with a condition how many meet it.
async function chooseTraces({name, info}, count) {
  const follows = $("follow").checked;
  const [begin, end] = traceRange(info);
  const first = follows ? Math.max(begin, end - count) : wholeNumber("first", begin, end - 1);
  if (follows) $("first").value = first;
  const where = $("where").value.trim();
  if (!where) return {indices: Array.from({length: Math.min(count, end - first)}, (_, i) => first + i)};
  const newest = 10000; // among which a capture's latest matches are sought
  const traces = `${follows ? Math.max(begin, end - newest) : first}:`;
  const found = await get("selection", {...name, where, traces, limit: follows ? newest : count});
  return {indices: count ? found.indices.slice(-count) : [], matches: found};
}

async function fetchTraces(name, indices) {
  const isBlock = indices.length > 0 && indices.at(-1) - indices[0] === indices.length - 1;
  const ranges = isBlock ? [`${indices[0]}:${indices.at(-1) + 1}`] : indices.map((index) => `${index}:${index + 1}`);
  const blocks = await Promise.all(ranges.map((traces) => getArray("traces", {...name, traces})));
  return blocks.flatMap((block) => block.rows.map((row) => ({...block, row})));
}

function showDescription({name, info}) {
  $("viewer").hidden = false;
  $("set-name").textContent = name.path;
  $("set-live").hidden = !info.provenance?.unfinished;
  $("set-facts").textContent =
    `${counted(info.traces, "trace")} × ${counted(info.samples, "sample")} · ${info.type} · ${info.format}` +
    (info.capture?.lost ? ` · ${grouped(info.capture.lost)} lost` : "");
  $("first").disabled = $("follow").checked;
  const [begin, end] = traceRange(info);
  Object.assign($("first"), {min: begin, max: Math.max(begin, end - 1)});
}

function showFields(index, fields = {}) {
  $("trace-fields").replaceChildren(...Object.entries(fields).flatMap(([name, value]) =>
    [element("dt", `${name} of trace ${grouped(index)}`), element("dd.mono", `${value ?? "(not shown)"}`)]));
}

const refreshTraces = oneAtATime(() => attempt("viewer-error", async () => {
  const set = viewed;
  const info = set && (await get("info", set.name));
  if (!set || set !== viewed) return;
  if (!set.info) {
    $("follow").checked = Boolean(info.provenance?.unfinished);
    $("first").value = traceRange(info)[0];
  }
  set.info = info;
  showDescription(set);
  const chosen = info.traces ? await chooseTraces(set, wholeNumber("overlay", 0, MOST_OVERLAID)) : {indices: []};
  const traces = await fetchTraces(set.name, chosen.indices);
  const index = chosen.indices[0];
  const one = traces.length ? await get("trace", {...set.name, index, points: 2}) : {};
  if (set !== viewed) return;
  traces.forEach(({samples, row, scale, offset}, i) => {
    traceLayers[i] ??= new SampleLayer(i);
    traceLayers[i].load(samples[0], row, scale, offset).opacity = Math.max(0.45, traces.length ** -0.25);
  });
  Object.assign(set, {matches: undefined, samples: traces[0]?.samples ?? set.samples}, chosen);
  showFields(index, one.fields);
  drawViewer();
}));

const refreshStatistics = oneAtATime(() => attempt("statistics-error", async () => {
  const set = viewed;
  if (!set?.info?.traces || $("traces").hidden || !($("show-mean").checked || $("show-envelope").checked)) return;
  const statistics = await getArray("statistics", {...set.name, wait: 0.5});
  if (set !== viewed) return;
  const [mean, , least, most] = statistics.rows;
  meanLayer.load(statistics.samples[0], mean);
  envelopeLayer.loadBand(statistics.samples[0], least, most);
  Object.assign(set, {statistics, samples: statistics.samples});
  drawViewer();
  if (statistics.traces_used < statistics.traces_stored) refreshStatistics();
}));

async function refreshViewer() {
  await refreshTraces();
  refreshStatistics();
}

// `name` is the arguments that name the set, or null.
function viewSet(name) {
  $("no-set").hidden = Boolean(name);
  if (JSON.stringify(name) === JSON.stringify(viewed?.name ?? null)) return;
  viewed = name && {name};
  $("viewer").hidden = true;
  $("set-path").value = name?.path ?? "";
  $("set-keys").value = name?.set.join("; ") ?? "";
  $("where").value = "";
  tell("statistics-error", null);
  tracePlot.show([], 0, 1);
  refreshViewer();
}

$("open-set").onsubmit = instead(() => {
  const set = $("set-keys").value.split(";").map((key) => key.trim()).filter(Boolean);
  location.hash = linkTo({view: "traces", path: $("set-path").value || null, set});
});
$("viewer-controls").onchange = refreshViewer;
$("zoom-in").onclick = () => tracePlot.zoom(2);
$("zoom-out").onclick = () => tracePlot.zoom(1 / 2);
$("zoom-all").onclick = () => tracePlot.look(0, Infinity);
