// Switching between the views, and the one stream of events that they share.
"use strict";

let events = null;

function showLink(text, tone) {
  Object.assign($("link"), {textContent: text, className: `badge ${tone}`});
}

function listen(set) {
  const url = apiUrl("events", set ?? {});
  if (events?.source === url) return;
  events?.close();
  events = Object.assign(new EventSource(url), {source: url});
  const on = (name, take) => events.addEventListener(name, (event) => take(JSON.parse(event.data)));
  events.onopen = () => showLink("live", "good");
  events.onerror = ({target}) => {
    const isRefused = target.readyState === EventSource.CLOSED;
    // A set may have been refused, which the viewer explains. The queue can still be watched.
    if (isRefused && set) listen(null);
    else showLink(isRefused ? "refused: open the address that the server printed" : "reconnecting", "error");
  };
  on("status", (status) => {
    const hasMoved = JSON.stringify(status.counts) !== JSON.stringify(queueStatus?.counts);
    takeStatus(status);
    if (hasMoved && !$("history").hidden) refreshHistory();
  });
  on("traces", refreshViewer);
  on("lost", ({frames}) => ($("lost").textContent = `${counted(frames, "frame")} lost`));
}

function navigate() {
  const links = [...document.querySelectorAll("nav a")];
  const view = links.find((link) => link.dataset.view === place().get("view"))?.dataset.view ?? "jobs";
  for (const link of links) {
    $(link.dataset.view).hidden = link.dataset.view !== view;
    markCurrent(link, link.dataset.view === view);
    if (link.dataset.view === view) link.href = location.hash || link.href; // to come back to
  }
  const path = view === "traces" && place().get("path");
  const set = path ? {path, set: place().getAll("set")} : null;
  listen(set);
  if (view === "jobs") showQueue();
  if (view === "history") refreshHistory();
  if (view === "benchmarks") refreshBenchmarks();
  if (view === "traces") {
    viewSet(set);
    listFiles();
  }
}

attempt("queue-error", async () => (servedFolders = (await get("status")).folders)).then(() => {
  addEventListener("hashchange", navigate);
  navigate();
});
