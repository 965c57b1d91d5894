// Writing, checking and submitting a job, beside the option table.
"use strict";

function describeKey(key) {
  const usual = key.default === null ? "" : ` = ${key.default}`;
  return element("p", element("code", key.name + usual), element("br"),
    element("span.muted", `${key.help} (${key.values})`));
}

async function listOptions() {
  const {sections} = await get("settings");
  $("options").replaceChildren(...sections.map((section) =>
    element("details", element("summary", `[${section.name}]`), element("p", section.help),
      section.keys.map(describeKey))));
}

function describePlan({name, backend, capture, input, plan, warnings}) {
  const steps = [];
  if (capture) steps.push(`captures into ${capture.path}`);
  if (input && !capture) steps.push(`reads ${input.path}`);
  if (plan) steps.push(`runs on ${backend} in ${byteSize(plan.memory_bytes)}`);
  return shortened([`${name} is sound: it ${steps.join(" and ")}.`, ...warnings].join("\n"));
}

async function sendJob(path, then) {
  const buttons = [$("submit-check"), $("submit-go")];
  const job = {file: $("submit-file").value || null, text: $("submit-text").value.trim() ? $("submit-text").value : null};
  for (const button of buttons) button.disabled = true;
  tell("submit-plan", null);
  await attempt("submit-error", async () => then(await post(path, job)));
  for (const button of buttons) button.disabled = false;
}

// With a file, to submit that as it is.
function openSubmitDialog(file) {
  if (file) {
    $("submit-file").value = file;
    $("submit-text").value = "";
  }
  tell("submit-plan", null);
  $("submit").showModal();
  $("submit-text").focus();
  attempt("submit-error", listOptions);
}

$("new-job").onclick = () => openSubmitDialog();
$("submit-close").onclick = () => $("submit").close();
$("submit-check").onclick = () =>
  sendJob("check", ({jobs}) => tell("submit-plan", jobs.map(describePlan).join("\n")));
$("submit-go").onclick = () =>
  sendJob("jobs", ({ids}) => {
    $("submit").close();
    location.hash = linkTo({view: "jobs", job: ids[0]});
  });
