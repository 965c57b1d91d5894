// Building elements and wording numbers. Text only ever becomes text nodes, never markup.
"use strict";

const $ = (id) => document.getElementById(id);

// element("td.number", "12") or element("a", {href}, "name"). Children that are null are left out.
function element(kind, ...content) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const part of content.flat()) {
    if (part?.constructor === Object) Object.assign(made, part);
    else if (part !== null && part !== undefined) made.append(part);
  }
  return made;
}

// Shows a note, or with no text hides it.
function tell(id, text) {
  $(id).textContent = text ?? "";
  $(id).hidden = !text;
}

// Awaits the work, and shows in that note why it failed.
async function attempt(id, work) {
  try {
    await work();
    tell(id, null);
  } catch (error) {
    tell(id, error.message);
  }
}

function markCurrent(link, isCurrent) {
  if (isCurrent) link.setAttribute("aria-current", "true");
  else link.removeAttribute("aria-current");
}

// Keeps the choice if it is still there.
function fillSelect(select, choices) {
  const chosen = select.value;
  select.replaceChildren(...choices.map(([value, label]) => element("option", {value}, label)));
  if (choices.some(([value]) => value === chosen)) select.value = chosen;
}

function badge(text, tone = text) {
  return element("span", {className: `badge ${tone}`}, text);
}

function swatch(colour) {
  const made = element("span.swatch");
  made.style.background = cssColour(colour);
  return made;
}

function meter(share) {
  const filled = element("div");
  filled.style.width = `${100 * share}%`;
  return element("div.meter", filled);
}

const grouped = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const rounded = (value) => value.toLocaleString("en-US", {maximumSignificantDigits: 4});
const localTime = (time) => new Date(time).toLocaleString("sv-SE"); // reads as ISO 8601 does
const parentOf = (path) => path.replace(/\/[^/]*$/, "") || "/";

function duration(seconds) {
  if (seconds < 10) return `${seconds.toPrecision(2)} s`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

function byteSize(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return `${Number((bytes / 1024 ** power).toPrecision(3))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

// What people want to know of one analysis, from its result or its record in the history.
function headline(result) {
  const parts = [result.verdict];
  if (result.key && result.verdict !== "no-key") parts.push(`key ${result.key}`);
  if (result.expect_met === false) parts.push("expectation not met");
  const said = parts.filter(Boolean).join(", ");
  return said || (result.traces_used ? counted(result.traces_used, "trace") : "done");
}
