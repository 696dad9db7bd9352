// Finding, merging and splitting entities.
import { $, $$, api, rendered, swap } from "./api.js";
import { guarded, say } from "./notices.js";

// Ticks outlast a change of the filter or the page, since two names of one entity may have nothing in common.
const ticked = new Map(JSON.parse(sessionStorage.ticked ?? "[]"));
let drawn = 0;

function showTicks() {
  sessionStorage.ticked = JSON.stringify([...ticked]);
  for (const box of $$("#listing input")) box.checked = ticked.has(box.value);
  $("#tray").hidden = !ticked.size;
  $("#merge").disabled = ticked.size < 2;
  $("#ticked").textContent = [...ticked.values()].join(" + ") + (ticked.size < 2 ? " + … tick another" : "");
}

async function refresh() {
  const turn = ++drawn;
  const page = await rendered(location.href);
  if (turn === drawn) swap(page, "listing"), showTicks();
}

function offerUndo(message, reviewId) {
  const Undo = async () => (await api("DELETE", `/v1/reviews/${reviewId}`), await refresh(), say("Undone."));
  say(message, { Undo });
}

if ($("#listing")) {
  $("#filter").onsubmit = (event) => event.preventDefault();
  $("#filter").oninput = guarded(() => {
    history.replaceState(null, "", `?${new URLSearchParams(new FormData($("#filter")))}`);
    return refresh();
  });
  addEventListener("change", ({ target }) => {
    if (!target.matches("#listing input")) return;
    if (target.checked) ticked.set(target.value, target.dataset.name);
    else ticked.delete(target.value);
    showTicks();
  });
  $("#clear").onclick = () => (ticked.clear(), showTicks());
  $("#merge").onclick = guarded(async () => {
    const { review } = await api("POST", "/v1/entities/merge", { names: [...ticked.keys()] });
    const message = `Merged ${[...ticked.values()].join(" and ")}.`;
    ticked.clear();
    await refresh();
    offerUndo(message, review);
  });
  showTicks();
  if (sessionStorage.split) offerUndo(...JSON.parse(sessionStorage.split));
  delete sessionStorage.split;
}

for (const button of $$("[data-split]")) {
  button.onclick = guarded(async () => {
    const { split: name, entity } = button.dataset;
    const { review } = await api("POST", "/v1/entities/split", { name, entity });
    // The entity's id may have changed with its names.
    sessionStorage.split = JSON.stringify([`Split off ${name}.`, review]);
    location.assign(`/entities?${new URLSearchParams({ q: name })}`);
  });
}
