// Finding entities, correcting them, and undoing that.
import { $, $$, actingAs, api, counted, rendered, swap } from "./api.js";
import { reach } from "./corrections.js";
import { complain, guarded, say } from "./notices.js";

const [TICKS, NEWS] = ["ticks", "news"].map((name) => `${name} ${actingAs}`);
// Ticks outlast a change of the filter or the page, since two names of one entity may have nothing in common.
// Each has the name and the state that the person saw.
const ticked = new Map(JSON.parse(sessionStorage[TICKS] ?? "[]"));
const names = () => [...ticked.values()].map((one) => one.name);
let [drawn, isBusy] = [0, false];

function showTicks() {
  if (!$("#tray")) return;
  sessionStorage[TICKS] = JSON.stringify([...ticked]);
  for (const box of $$("#listing input")) box.checked = ticked.has(box.value);
  $("#tray").hidden = !ticked.size;
  $("#merge").disabled = ticked.size < 2;
  $("#ticked").textContent = names().join(" + ") + (ticked.size < 2 ? " + … tick another" : "");
}

async function refresh() {
  const turn = ++drawn;
  const page = await rendered(location.href);
  if (turn !== drawn) return;
  swap(page, "shown");
  showTicks();
  if (document.activeElement === document.body) $("#shown").focus({ preventScroll: true });
}

/** The same change, which is dropped while another is on its way. */
const alone = (change) => guarded(async (...given) => {
  if (isBusy) return;
  isBusy = true;
  try {
    await change(...given);
  } finally {
    isBusy = false;
  }
});

const undo = alone(async (review) => {
  await api("DELETE", `/v1/reviews/${review}`);
  await refresh();
  say("Undone.");
});

const tell = (message, review) => (review ? say(message, { Undo: () => undo(review) }) : complain(message));
const isNow = (entity) => `${entity.name} (${entity.type}) is now written ${entity.aliases.join(" · ")}.`;
const isGone = (name) => `${name} has since been merged, split, rejected, retyped or given a fuller name.`;

async function merge() {
  const [ids, message] = [[...ticked.keys()], `Merged ${names().join(" and ")}.`];
  const seen = Object.fromEntries(ids.map((id) => [id, ticked.get(id).state]));
  let news;
  try {
    news = [message, (await api("POST", "/v1/entities/merge", { names: ids, seen })).review];
    for (const id of ids) ticked.delete(id);
  } catch (error) {
    if (error.body?.code !== "changed") throw error;
    const changes = Object.entries(error.body.entities).map(([id, now]) => {
      const name = ticked.get(id)?.name ?? "One";
      if (!now) return ticked.delete(id), `${isGone(name)} Its tick is gone.`;
      if (ticked.has(id)) ticked.set(id, { name: now.name, state: now.state });
      return isNow(now);
    });
    news = [`Nothing was merged. ${changes.join(" ")} Check the ticks, and merge again.`];
  }
  showTicks();
  await refresh().finally(() => tell(...news));
}

/** Go to the list, since the entity's id may have changed. Nothing more is sent from this page. */
function leave(q, ...news) {
  sessionStorage[NEWS] = JSON.stringify(news);
  location.assign(`/entities?${new URLSearchParams({ q, as: actingAs })}`);
  return new Promise((resolve) => addEventListener("pageshow", resolve));
}

/** Correct the entity of this page. `said` words the reply. */
const correct = alone(async (verb, given, said) => {
  const { entity: id, name, state } = $("#shown").dataset;
  try {
    const made = await api("POST", `/v1/entities/${verb}`, { name: id, ...given, seen: { [id]: state } });
    await leave(verb === "reject" ? "" : (given.name ?? name), said(made), made.review);
  } catch (error) {
    if (error.body?.code !== "changed") throw error;
    const now = error.body.entities[id];
    if (!now) return leave(name, `Nothing was changed. ${isGone(name)}`);
    const typed = $("#new-type").value;
    await refresh();
    $("#new-type").value = typed;
    complain(`Nothing was changed. ${isNow(now)} Do it again if it still holds.`);
  }
});

addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("#shown button");
  // By a double click's second half, another button may lie under the pointer.
  if (!button || clicks > 1) return;
  const { undo: review, split: name } = button.dataset;
  if (review) undo(review);
  if (name) correct("split", { name, entity: $("#shown").dataset.entity }, () => `Split off ${name}.`);
  if (button.id === "reject") correct("reject", {}, (made) => `Rejected ${reach(made)}`);
  if (button.id === "merge") alone(merge)();
  if (button.id === "clear") ticked.clear(), showTicks(), $("#shown").focus({ preventScroll: true });
});

addEventListener("submit", (event) => {
  if (event.target.matches("#filter, #retype")) event.preventDefault();
  if (event.target.id === "retype") correct("retype", { newType: $("#new-type").value }, (made) => `Retyped as ${made.newType}: ${reach(made)}`);
});

addEventListener("change", ({ target }) => {
  if (!target.matches("#listing input")) return;
  if (target.checked) ticked.set(target.value, { ...target.dataset });
  else ticked.delete(target.value);
  showTicks();
});

if ($("#filter")) {
  $("#filter").oninput = guarded(() => {
    history.replaceState(null, "", `?${new URLSearchParams(new FormData($("#filter")))}`);
    return refresh();
  });
  showTicks();
  if (sessionStorage[NEWS]) tell(...JSON.parse(sessionStorage[NEWS]));
  delete sessionStorage[NEWS];
}
