// The list of documents: adding and deleting them, estimating and starting jobs, and showing their progress.
import { $, $$, api, counted, number, rendered, request, swap } from "./api.js";
import { offerDownloads } from "./export.js";
import { dollars, follow, hasEnded } from "./jobs.js";
import { complain, guarded, say } from "./notices.js";

const ESTIMATED_AT_ONCE = 100;
const ticked = new Set();
const uploaded = new Map();
const followed = new Map();
let asked = 0;
let drawn = 0;
let timer;
let columns = null;

async function refresh() {
  const turn = ++drawn;
  const page = await rendered(location.href);
  if (turn !== drawn) return;
  const wasOpen = $(".menu[open]");
  const hadFocus = $("#documents").contains(document.activeElement);
  swap(page, "documents", "sections");
  if (hadFocus && document.activeElement === document.body) $("#list").focus({ preventScroll: true });
  if (wasOpen) $(".menu").open = true;
  showTicks();
  watchRows();
}

function watchRows() {
  for (const row of $$('[data-state="active"][data-job]')) watch(row.dataset.job);
  for (const [id, job] of followed) showJob(id, job);
}

function watch(id) {
  if (followed.has(id) && !hasEnded(followed.get(id))) return;
  followed.set(id, { status: "pending" });
  follow(id, (job) => {
    followed.set(id, { ...followed.get(id), waiting: null, ...job });
    showJob(id, followed.get(id));
  }).then(() => {
    clearTimeout(timer);
    timer = setTimeout(guarded(refresh), 100);
  }, guarded((error) => Promise.reject(error)));
}

function showJob(id, job) {
  const row = $(`[data-state="active"][data-job="${id}"]`);
  if (row && job.percentage !== undefined) $("progress", row).value = job.percentage;
  if (row && job.waiting) {
    $(".words", row).textContent = `Waiting: ${job.waiting.reason}. It goes on by itself.`;
  } else if (row && job.status === "running") {
    $(".words", row).textContent = `${job.percentage}% · ${dollars(job.usage.cost)}`;
  }
  const jobs = [...followed.values()];
  const costs = jobs.filter((one) => one.usage).map((one) => one.usage.cost);
  const cost = costs.some((one) => one == null) ? null : costs.reduce((sum, one) => sum + one, 0);
  $("#spent").textContent = `${number(jobs.filter(hasEnded).length)} of ${counted(jobs.length, "job")} ended · ${dollars(cost)}`;
}

function showTicks() {
  const boxes = $$(".documents input:enabled");
  for (const box of boxes) box.checked = ticked.has(box.value);
  if ($("#all")) $("#all").checked = boxes.every((box) => box.checked);
}

const typedLimit = () => ($("#annotate").maxCost.value ? { maxCost: Number($("#annotate").maxCost.value) } : {});

/** Resolves to the value of the button that closes the dialog, or to "" for Esc. */
function ask(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

function jobs() {
  const form = new FormData($("#annotate"));
  const names = [...form.getAll("type"), ...form.get("others").split(",")].map((name) => name.trim());
  const entityTypes = [...new Map(names.filter(Boolean).map((name) => [name.toLowerCase(), name])).values()];
  const language = $("#reading").sourceLanguage.value.trim();
  const shared = { model: form.get("model"), ...(language && { sourceLanguage: language }) };
  const wanted = [entityTypes.length && ["reference-annotation", { entityTypes }], columns && ["field-annotation", columns]];
  return [...ticked].flatMap((resourceId) => wanted.filter(Boolean).map(([type, params]) => (
    { metadata: { type, ...typedLimit() }, params: { resourceId, ...params, ...shared } }
  )));
}

async function estimate() {
  const [turn, wanted, line] = [++asked, jobs(), $("#estimate")];
  $("#start").disabled = true;
  line.className = "";
  if (!wanted.length) {
    line.textContent = ticked.size ? "Choose at least one type, or a file of fields." : "Add or tick documents to see an estimate.";
    return;
  }
  line.textContent = `Reading ${counted(ticked.size, "document")} for an estimate…`;
  const sum = { calls: 0, cost: 0, upperCost: 0 };
  try {
    for (let at = 0; at < wanted.length && turn === asked; at += ESTIMATED_AT_ONCE) {
      const some = await api("POST", "/v1/estimate", { jobs: wanted.slice(at, at + ESTIMATED_AT_ONCE) });
      for (const key in sum) sum[key] = sum[key] == null || some[key] == null ? null : sum[key] + some[key];
    }
  } catch (error) {
    if (turn === asked) Object.assign(line, { className: "problem", textContent: error.message });
    return;
  }
  if (turn !== asked) return;
  const work = [counted(ticked.size, "document"), sum.calls && counted(sum.calls, "call")];
  const said = sum.cost ? [`About ${dollars(sum.cost)}`, ...work, `budget ${dollars(sum.upperCost)}`] : [...work, sum.cost === 0 ? "free" : "price unknown"];
  line.textContent = said.filter(Boolean).join(" · ");
  $("#start").disabled = false;
}

let uploads = Promise.resolve();

/** One lot after another, since each may have a question. */
const upload = (files) => (uploads = uploads.then(guarded(() => add(files))));

async function add(files) {
  const { password, ...fields } = Object.fromEntries(new FormData($("#reading")));
  const options = Object.entries(fields).filter(([, value]) => value.trim());
  const headers = password ? { "Document-Password": encodeURIComponent(password) } : {};
  const notRead = [];
  let [added, forAll] = [0, null];
  async function send(name, body, ifTaken, isLast) {
    const query = new URLSearchParams([["name", name], ["ifTaken", ifTaken], ...options]);
    try {
      return await (await request(`/v1/resources?${query}`, { method: "POST", body, headers })).json();
    } catch (error) {
      if (error.body?.code !== "name-taken") throw error;
      $("#taken-words").textContent = `The project has another ${name}. If you add this one, ${error.message}.`;
      $("#taken-rest").hidden = isLast;
      const choice = forAll ?? (await ask($("#taken")));
      if ($("#taken input").checked) forAll = choice;
      return choice ? send(name, body, choice) : { resources: [], unread: [], warnings: [] };
    }
  }
  $("#taken input").checked = false;
  for (const [at, [name, body]] of files.entries()) {
    say(`Adding ${name} (${at + 1} of ${files.length})…`);
    try {
      const answer = await send(name, body, "refuse", at === files.length - 1);
      for (const one of answer.resources) {
        for (const [id, own] of uploaded) if (own === one.name) ticked.delete(id);
        ticked.add(one.id);
        uploaded.set(one.id, one.name);
      }
      notRead.push(...answer.unread);
      for (const one of answer.warnings) complain(`${name}: ${one}`);
      added += answer.resources.length;
    } catch (error) {
      if (error.body?.code === "other-project") return say("Nothing more was added.");
      complain(`Not added: ${error.message.includes(name) ? "" : `${name}: `}${error.message}`, {
        "How to read it": () => ($("#reading").parentElement.open = true),
      });
    }
  }
  const rest = notRead.length ? ` ${counted(notRead.length, "part")} gave no document.` : "";
  say((added ? `Added ${counted(added, "document")}.` : "Nothing was added.") + rest);
  await Promise.all([refresh(), estimate()]);
}

/** The files in a dropped file or folder, each with its path. */
async function filesOf(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const [reader, files] = [entry.createReader(), []];
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const one of some) if (!one.name.startsWith(".")) files.push(...(await filesOf(one)));
  }
  return files;
}

$("#files").onchange = guarded(({ target }) => {
  const files = [...target.files].map((file) => [file.name, file]);
  target.value = "";
  return upload(files);
});
addEventListener("dragover", (event) => (event.preventDefault(), $("#drop").classList.add("over")));
addEventListener("dragleave", () => $("#drop").classList.remove("over"));
addEventListener("drop", guarded(async (event) => {
  event.preventDefault();
  $("#drop").classList.remove("over");
  const found = [...event.dataTransfer.items].filter((item) => item.kind === "file").map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesOf(entry) : [[file.name, file]];
  });
  if (found.length) await upload((await Promise.all(found)).flat());
}));

$("#fields-file").onchange = guarded(async ({ target }) => {
  const [file] = target.files;
  columns = null;
  try {
    if (!file) return;
    columns = await api("POST", "/v1/fields/parse", { text: await file.text() });
    // Whoever wants a table pays for entities only if they tick them again.
    for (const box of $$('#annotate [name="type"]')) box.checked = false;
    say(`${file.name} has ${counted(columns.fields.length, "field")}.`);
  } finally {
    // An empty control takes the same file again, once it is mended.
    if (!columns) target.value = "";
    await estimate();
  }
});

// A trained model finds only the types that it has learned.
$("#annotate").model.oninput = ({ target }) => {
  const { types } = target.selectedOptions[0].dataset;
  for (const box of types ? $$('#annotate [name="type"]') : []) box.checked = JSON.parse(types).includes(box.value);
};

let typing;
$("#annotate").oninput = () => {
  asked++;
  $("#start").disabled = true;
  clearTimeout(typing);
  typing = setTimeout(estimate, 250);
};
$("#reading").onsubmit = (event) => event.preventDefault();
$("#annotate").onsubmit = guarded(async (event) => {
  event.preventDefault();
  $("#start").disabled = true;
  try {
    for (const job of jobs()) {
      watch((await api("POST", "/v1/jobs", job)).metadata.id);
      ticked.delete(job.params.resourceId);
    }
  } finally {
    await Promise.all([refresh(), estimate()]);
  }
});
addEventListener("change", ({ target }) => {
  if (!target.matches('#documents [type="checkbox"]:not([name])')) return;
  for (const box of target.id === "all" ? $$(".documents input:enabled") : [target]) {
    ticked[target.checked ? "add" : "delete"](box.value);
  }
  showTicks();
  estimate();
});

async function remove({ resource }) {
  const { seenAt } = $("#documents").dataset;
  const { documents, earlierVersions, reviews, reviewers } = await api("GET", `/v1/resources/${resource}/deletion`);
  const [name, ...others] = documents;
  const goes = [
    "its marks and jobs",
    reviews && `${counted(reviews, "review")} by ${reviewers.join(", ")}`,
    earlierVersions && counted(earlierVersions, "earlier version"),
    others.length && `${counted(others.length, "document")} that came of it (${others.slice(0, 5).join(", ")}${others[5] ? ", …" : ""})`,
  ];
  $("#deleting-title").textContent = `Delete ${name}?`;
  $("#deleting-words").textContent = `With it go: ${goes.filter(Boolean).join("; ")}. This cannot be undone.`;
  if (!(await ask($("#deleting")))) return;
  await api("DELETE", `/v1/resources/${resource}?${new URLSearchParams({ seenAt })}`);
  say(`Deleted ${name}.`);
  if (ticked.delete(resource)) estimate();
}

const actions = {
  cancel: ({ job }) => api("POST", `/v1/jobs/${job}/cancel`),
  retry: ({ job }) => $("#annotate").maxCost.reportValidity() && api("POST", `/v1/jobs/${job}/retry`, typedLimit()),
  dismiss: ({ resource }) => api("DELETE", `/v1/resources/${resource}/failures`),
  delete: remove,
  forget: ({ unread }) => api("DELETE", `/v1/unread/${unread}`),
  async forgetAll() {
    for (const row of $$("[data-unread]")) await actions.forget(row.dataset);
  },
};
const pressed = new Set();
addEventListener("click", guarded(async ({ target }) => {
  if (!target.dataset.do || pressed.has(target.id)) return;
  pressed.add(target.id);
  try {
    await guarded(actions[target.dataset.do])(target.closest("li")?.dataset);
    await refresh();
  } finally {
    pressed.delete(target.id);
  }
}));
addEventListener("pageshow", guarded((event) => event.persisted && refresh()));

offerDownloads();
showTicks();
watchRows();
