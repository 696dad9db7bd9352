// Training a model, and running it on the documents that are not done.
import { $, $$, api, counted, number, rendered, swap } from "./api.js";
import { follow } from "./jobs.js";
import { guarded, say } from "./notices.js";

const STAGES = {
  waiting: "Waiting for another training", gathering: "Gathering the marks", reading: "Reading the documents",
  fitting: "Learning and scoring", storing: "Storing the model",
};
const REST_FACTOR = 10;
let drawn = 0;
let followed;
let timer;
/** The loop of requests that is under way for the run, if any. */
let sending = null;

async function refresh(ids, query = {}) {
  const [turn, address] = [++drawn, new URL(location.href)];
  address.searchParams.set("from", $("#from").checked ? "all" : "reviewed");
  if (query.name) address.searchParams.set("name", query.name);
  history.replaceState(null, "", address);
  if (query.job) address.searchParams.set("job", query.job);
  const page = await rendered(address);
  // The end of a training is drawn even if a later request has overtaken it.
  if (turn !== drawn && !query.job) return;
  const unticked = $$('[name="type"]:not(:checked)').map((box) => box.value);
  swap(page, ...ids);
  for (const box of $$('[name="type"]')) box.checked = !unticked.includes(box.value);
  watchTraining();
  watchRun();
}

const watchTraining = guarded(async () => {
  const { job: id } = $("#training").dataset;
  if (!id || id === followed) return;
  followed = id;
  const end = await follow(id, ({ status, waiting, progress, percentage }) => {
    if ($("#training").dataset.job !== id || !$("#stage")) return;
    if (percentage !== undefined) $("#training progress").value = percentage;
    const words = waiting ? `Waiting: ${waiting.reason}. It goes on by itself.` : status === "running" && `${STAGES[progress?.stage] ?? "Starting"}…`;
    if (words && words !== $("#stage").textContent) $("#stage").textContent = words;
  }).finally(() => (followed = null));
  const name = end.result?.model.match(/:([^@]+)/)[1];
  await refresh(["lessons", "training", "model"], { name, job: end.status !== "purged" && id });
  if (name) $("#scores").focus();
  else say(end.status === "failed" ? "The training failed." : "The training was cancelled.");
});

$("#from").onchange = guarded(() => refresh(["lessons", "training"]));
$("#train").onsubmit = guarded(async (event) => {
  event.preventDefault();
  if ($("#training").dataset.job) return;
  const entityTypes = $$('[name="type"]:checked').map((box) => box.value);
  const isChosen = entityTypes.length < $$('[name="type"]').length;
  if (isChosen && !entityTypes.length) throw new Error("Tick at least one type.");
  const params = { name: $("#model-name").value, from: $("#from").checked ? "all" : "reviewed", ...(isChosen && { entityTypes }) };
  await once(async () => {
    const { metadata } = await api("POST", "/v1/jobs", { metadata: { type: "train-model" }, params });
    await refresh(["training"], { job: metadata.id });
    // It may have ended before the page was drawn.
    $("#training").dataset.job = metadata.id;
    watchTraining();
  });
});

let isAsking = false;

/** A second press, while the first is under way, does nothing. */
async function once(act) {
  if (isAsking) return;
  isAsking = true;
  await act().finally(() => (isAsking = false));
}

const runQuery = () => new URLSearchParams({ model: $("#run").dataset.model, ...($("#replaces") && { replaces: $("#replaces").checked }) });

async function showRun() {
  const [query, hadFocus] = [`${runQuery()}`, $("#run").contains(document.activeElement)];
  const page = await rendered(`/training/run?${query}`);
  if (sending || query !== `${runQuery()}`) return;
  const wasActive = "active" in $("#run").dataset;
  swap(page, "run");
  if (hadFocus && document.activeElement === document.body) $("#rest").focus({ preventScroll: true });
  if (wasActive && !("active" in $("#run").dataset)) say("The run has ended.");
}

/** One request tells of thousands of jobs. It is repeated the less often, the longer it takes. */
function watchRun(wait = 500) {
  clearTimeout(timer);
  if (!$("#run[data-active]")) return;
  timer = setTimeout(guarded(async () => {
    const began = performance.now();
    await showRun().catch((error) => {
      if ([401, 404, 409].includes(error.status)) throw error;
      if (!sending) $("#ran").textContent = "Waiting: the server does not answer.";
    });
    watchRun(Math.min(30_000, Math.max(1000, REST_FACTOR * (performance.now() - began))));
  }), wait);
}

/** Send a request for each document or job. It ends the loop before it, once that one's request is answered. */
async function sendEach(list, verb, send) {
  const [earlier, query, own] = [sending, runQuery(), {}];
  if (earlier?.list === list) return;
  sending = Object.assign(own, { list });
  try {
    await earlier?.request?.catch(() => {});
    const ids = await api("GET", `/training/run/ids?${query}`);
    $("#stop").hidden = false;
    for (const [at, id] of ids[list].entries()) {
      if (sending !== own) return;
      $("#ran").textContent = `${verb} ${number(at + 1)} of ${counted(ids[list].length, "job")}. Keep this page open until then.`;
      await (own.request = send(id, { model: query.get("model"), entityTypes: ids.types }));
    }
  } finally {
    if (sending === own) {
      sending = null;
      await showRun().finally(watchRun);
    }
  }
}

/** A job that has ended meanwhile needs no cancelling. */
const cancel = (id) => api("POST", `/v1/jobs/${id}/cancel`).catch((error) => {
  if (error.status !== 409 || error.body.code === "other-project") throw error;
});

const actions = {
  cancel: () => cancel($("#training").dataset.job),
  start: () => sendEach("left", "Starting", (resourceId, params) => (
    api("POST", "/v1/jobs", { metadata: { type: "reference-annotation" }, params: { resourceId, ...params } })
  )),
  stop: () => sendEach("jobs", "Cancelling", cancel),
};
addEventListener("click", guarded(({ target }) => actions[target.dataset.do]?.()));
addEventListener("change", guarded(({ target }) => target.id === "replaces" && showRun()));
addEventListener("beforeunload", (event) => sending && event.preventDefault());
addEventListener("pageshow", guarded((event) => event.persisted && refresh(["lessons", "training", "model"])));

watchTraining();
watchRun();
