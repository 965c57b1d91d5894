// The list of jobs.
"use strict";

let queueStatus = null;
// A row stays the same element, so that an update does not swallow a click or take the focus.
const jobRows = new Map();

function fillJobRow(row, job) {
  const look = JSON.stringify([job.state, job.cancelling, job.expect_met, job.progress?.done]);
  if (row.dataset.look === look) return;
  row.dataset.look = look;
  const title = element("div.bar", element("span.muted", job.id), element("span.name", job.name), stateBadge(job));
  row.replaceChildren(title);
  const {progress} = job;
  if (!progress) return;
  const amount = progress.total === null ? grouped(progress.done) : `${Math.floor(100 * progress.share)}%`;
  row.append(meter(progress.share), element("div.muted", `${progress.stage} ${amount}`));
}

function listJobs(jobs) {
  for (const [id, row] of jobRows) {
    if (jobs.some((job) => job.id === id)) continue;
    row.remove();
    jobRows.delete(id);
  }
  jobs.forEach((job, i) => {
    if (!jobRows.has(job.id)) jobRows.set(job.id, element("a", {href: linkTo({view: "jobs", job: job.id})}));
    const row = jobRows.get(job.id);
    fillJobRow(row, job);
    markCurrent(row, job.id === shownJob?.id);
    if ($("job-list").children[i] !== row) $("job-list").insertBefore(row, $("job-list").children[i] ?? null);
  });
}

function showQueue() {
  if (!queueStatus || $("jobs").hidden) return;
  const order = (job) => (job.state === "running" ? 0 : job.state === "queued" ? 1 : 2);
  const jobs = [...queueStatus.jobs].sort((a, b) => order(a) - order(b) || (isUnfinished(a) ? a.id - b.id : b.id - a.id));
  chooseJob(Number(place().get("job")) || shownJob?.id || jobs[0]?.id);
  refreshJob();
  listJobs(jobs);
  const counts = Object.entries(queueStatus.counts).filter(([, count]) => count);
  const said = counts.map(([state, count]) => `${grouped(count)} ${state}`).join(", ") || "The queue is empty";
  const {hidden} = queueStatus;
  $("queue-counts").textContent = `${said}.${hidden ? ` Not shown: ${counted(hidden, "job")} in other folders.` : ""}`;
  $("no-worker").hidden = queueStatus.has_worker;
}

function takeStatus(status) {
  tell("queue-error", status.error ?? status.warnings.join("\n"));
  if (status.error) return;
  queueStatus = status;
  showQueue();
}

// A job's log can grow while its state stands still.
setInterval(() => !$("jobs").hidden && shownJob?.ending === null && refreshJob(), 2000);
