// Showing the chosen mark or words, and what is left to do.
import { $, $$, number } from "./api.js";
import { fragments, isOpen, isUnsure, marks, outline, overlaps } from "./marks.js";
import { showTypes } from "./types.js";

const DOUBTS = {
  disputed: "Reviewers differ. Take a side, or decide anew.",
  outdated: "Decided under an earlier definition of this type. Decide again to confirm it.",
};

let shownSides;
let shownChoices;

export function show({ mark: current, words, isEvery, field, choices, offered }) {
  for (const element of $$("#text .current")) element.classList.remove("current");
  for (const element of current ? fragments(current) : []) element.classList.add("current");
  const mark = words ? null : current;
  const by = mark?.by && mark.by !== outline.user ? ` by ${mark.by}` : "";
  const hint = marks.length ? "Choose a mark, or select words to add one." : "No marks. Select words to add one.";
  $("#kind").className = mark ? `type c${mark.colour}` : "type";
  $("#kind").textContent = words ? "New mark" : mark?.type ?? "";
  $("#state").textContent = mark && mark.state !== "unreviewed" ? mark.state + by : "";
  const isRated = mark?.confidence != null && !["changed", "added"].includes(mark.state);
  $("#confidence").textContent = isRated ? `${Math.min(Math.round(mark.confidence * 100), 99)}% sure` : "";
  $("#unsure").hidden = Boolean(words || field) || !marks.some(isUnsure);
  for (const button of $$("#unsure button")) button.ariaCurrent = (button.dataset.do === "unsure") === Boolean(offered);
  $("#quote").textContent = (words ?? mark)?.quote ?? "";
  $("#remark").textContent = words ? "" : mark ? mark.remark ?? "" : hint;
  Object.assign($("#doubt"), { hidden: !mark?.doubt, textContent: DOUBTS[mark?.doubt] ?? "" });
  showSides(mark?.doubt === "disputed" ? mark : {});
  $("#verb").textContent = words ? "Mark as" : "Change to";
  $("#verdicts").hidden = Boolean(words);
  $("#selected").hidden = !words;
  $('[data-do="respan"]').hidden = !overlaps(current, words);
  for (const button of $$(".verdict")) button.disabled = !mark;
  showTypes();
  for (const button of $$("#types button")) {
    button.disabled = !(words || mark?.hasType);
    button.ariaCurrent = Boolean(mark) && button.dataset.type === mark.type;
  }
  $("#every").checked = isEvery;
  $("#done").textContent = outline.isOwnDone ? "Reopen" : "Finish";
  $("#done").dataset.do = outline.isOwnDone ? "reopen" : "finish";
  $("#onward").hidden = !outline.done || marks.some(isOpen);
  showCell(field, mark, words, choices);
  showCounts();
}

function showCell(field, mark, words, choices) {
  if ($("#field")) $("#field").value = field ?? "";
  for (const cell of $$("[data-field]")) cell.hidden = cell.dataset.field !== field;
  for (const button of $$("[data-candidate]")) button.ariaCurrent = button.dataset.candidate === mark?.id;
  $('[data-candidate][aria-current="true"]')?.scrollIntoView({ block: "nearest" });
  $("#panel").classList.toggle("of-cell", Boolean(field));
  $("#panel").classList.toggle("with-words", Boolean(words));
  $("#valuing").hidden = !field || Boolean(words);
  $('[data-do="none"]').disabled = !$("[data-field]:not([hidden]) [data-candidate]:not(.rejected)");
  $('[data-do="use"]').hidden = !field || Boolean(choices);
  if (field) $("#verdicts").hidden = !mark;
  if (field && words) $("#kind").textContent = choices ? "Which value?" : `For ${field}`;
  if ($("#back")) {
    const query = new URLSearchParams($("#back").search);
    for (const [name, value] of [["field", field], ["show", new URLSearchParams(location.search).get("show")]]) {
      if (value) query.set(name, value);
    }
    $("#back").setAttribute("href", `/table?${query}`);
  }
  if (choices === shownChoices) return;
  shownChoices = choices;
  $("#readings").hidden = !choices;
  $("#readings").replaceChildren(...(choices ?? []).map(({ decision }, at) => {
    const button = Object.assign(document.createElement("button"), { textContent: decision.value });
    button.dataset.choice = at;
    return button;
  }));
}

function showSides({ sides, type, quote, isField, remark }) {
  if (sides === shownSides) return;
  shownSides = sides;
  $("#sides").hidden = !sides;
  $("#sides").replaceChildren(...(sides ?? []).map((side, at) => {
    const what = side.state === "rejected" ? "rejected" : `${isField ? side.value ?? remark : side.type ?? type}, “${side.quote ?? quote}”`;
    const button = Object.assign(document.createElement("button"), { textContent: `${side.by}: ${what}` });
    button.dataset.side = at;
    return button;
  }));
}

function showCounts() {
  const standing = new Map();
  const counts = { reviewed: 0, disputed: 0, outdated: 0 };
  for (const mark of marks) {
    standing.set(mark.type, (standing.get(mark.type) ?? 0) + (mark.state !== "rejected"));
    counts[mark.doubt ?? "reviewed"] += mark.doubt ? 1 : !isOpen(mark);
  }
  for (const [at, { type }] of outline.kinds.entries()) $(`.legend .k${at} b`).textContent = number(standing.get(type) ?? 0);
  $("#tally").textContent = [
    `${number(counts.reviewed)} of ${number(marks.length)} reviewed`,
    counts.disputed && `${number(counts.disputed)} disputed`,
    counts.outdated && `${number(counts.outdated)} to confirm`,
    outline.done && !counts.disputed && "done",
  ].filter(Boolean).join(" · ");
  Object.assign($("#reviewed"), { max: marks.length || 1, value: counts.reviewed });
}

/** Scroll only when it is near an edge, so that the text mostly stands still. */
export function reveal(thing) {
  if (!thing) return;
  const { top, bottom, left, right } = thing.getBoundingClientRect();
  if (left < 30 || right > innerWidth - 30) thing.closest?.("figure")?.scrollBy(left - innerWidth / 4, 0);
  const panel = $("#panel");
  const floor = getComputedStyle(panel).position === "fixed" ? panel.getBoundingClientRect().top : innerHeight;
  if (top < $("#bar").offsetHeight + 30 || bottom > floor - 50) scrollBy(0, top - floor / 3);
}
