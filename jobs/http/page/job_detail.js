// The job that is chosen: its progress, log, findings and report.
"use strict";

const LOG_CHARACTERS_KEPT = 200000;

// Replaced when another job is chosen, so that a late answer can tell that it is not wanted.
let shownJob = null;

const isUnfinished = (job) => job.state === "queued" || job.state === "running";
const stateBadge = (job) =>
  job.cancelling && isUnfinished(job) ? badge("cancelling")
  : job.expect_met === false ? badge("unmet", "warning")
  : badge(job.state);

function progressText({stage, unit, done, total, seconds_left: left}) {
  const counts = total === null ? grouped(done) : `${grouped(done)} of ${grouped(total)}`;
  return `${stage}: ${counts} ${unit}${left ? `, ${duration(left)} left` : ""}`;
}

function jobFacts(job) {
  const facts = [`Job ${job.id}`, shortened(job.output)];
  facts.push(job.finished ? `ended ${localTime(job.finished)}` : `submitted ${localTime(job.submitted)}`);
  if (job.attempts > 1) facts.push(counted(job.attempts, "attempt"));
  if (job.waiting_for.length) facts.push(`waiting for job ${job.waiting_for.join(", ")}`);
  return facts.join(" · ");
}

async function extendLog(shown) {
  for (let hasMore = true; hasMore; ) {
    const piece = await get(`jobs/${shown.id}/log`, {offset: shown.logOffset});
    if (shown !== shownJob || !piece.text) return;
    const log = $("job-log");
    const isAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
    log.textContent = (log.textContent + shortened(piece.text)).slice(-LOG_CHARACTERS_KEPT);
    if (isAtEnd) log.scrollTop = log.scrollHeight;
    shown.logOffset = piece.next;
    hasMore = piece.next < piece.size;
  }
}

function clearResults() {
  $("job-results").replaceChildren();
  $("job-report").replaceChildren();
  $("job-report").hidden = $("job-report-link").hidden = true;
}

const unlessMissing = (error) => (error.status === 404 ? null : Promise.reject(error));

async function showResults(shown) {
  const result = await get("result", {job: shown.id}).catch(unlessMissing);
  const report = result && (await request("report", {job: shown.id}, {method: "HEAD"}).catch(unlessMissing));
  if (shown !== shownJob || !result) return;
  const findings = Object.entries(result.results).flatMap(([section, found]) =>
    [element("dt", `[${section}]`), element("dd.mono", headline(found))]);
  const warnings = result.warnings.map((text) => element("p.note.warning", shortened(text)));
  $("job-results").replaceChildren(element("div.stack", element("dl", findings), warnings));
  if (!report) return;
  const src = apiUrl("report", {job: shown.id});
  $("job-report").replaceChildren(element("iframe", {sandbox: "", title: "Report", src}));
  $("job-report").hidden = false;
  Object.assign($("job-report-link"), {href: src, hidden: false});
}

function showJobState(job) {
  const {progress} = job;
  $("job-name").textContent = job.name;
  $("job-state").replaceChildren(stateBadge(job));
  $("job-facts").textContent = jobFacts(job);
  $("job-progress").replaceChildren(
    ...(progress ? [meter(progress.share), element("p.muted", progressText(progress))] : []));
  $("job-cancel").hidden = !isUnfinished(job);
  $("job-retry").hidden = job.state !== "failed" && job.state !== "cancelled";
  Object.assign($("job-traces"), {hidden: !job.traces, href: linkTo({view: "traces", path: shortened(job.traces ?? "")})});
  tell("job-error", job.error && shortened(job.error));
  if (progress?.standings) showStandings(progress.standings);
}

const refreshJob = oneAtATime(() => attempt("job-trouble", async () => {
  const shown = shownJob;
  const job = shown && (await get(`jobs/${shown.id}`));
  if (!shown || shown !== shownJob) return;
  showJobState(job);
  await extendLog(shown);
  const ending = isUnfinished(job) ? null : `${job.attempts} ${job.finished}`;
  if (ending === shown.ending) return;
  clearResults();
  if (ending && job.attempts) await showResults(shown);
  shown.ending = ending;
}));

function chooseJob(id) {
  $("job").hidden = !id;
  $("no-job").hidden = Boolean(id);
  if (id === shownJob?.id) return;
  shownJob = id ? {id, logOffset: 0, ending: null} : null;
  for (const part of ["name", "state", "facts", "progress", "log"]) $(`job-${part}`).replaceChildren();
  for (const part of ["traces", "retry", "cancel", "error"]) $(`job-${part}`).hidden = true;
  clearStandings();
  clearResults();
}

for (const action of ["cancel", "retry"]) {
  $(`job-${action}`).onclick = () => attempt("job-trouble", async () => {
    const job = await post(`jobs/${shownJob.id}/${action}`);
    if (job.id === shownJob?.id) showJobState(job);
  });
}
