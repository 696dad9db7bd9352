// Showing the current mark or the selected words, and the counts.
import { $, $$, number } from "./api.js";
import { fragments, isOpen, marks, outline } from "./marks.js";

export const overlaps = (one, other) => Boolean(one && other && one.start < other.end && other.start < one.end);

export function show(current, selected) {
  for (const element of $$("#text .current")) element.classList.remove("current");
  for (const element of current ? fragments(current) : []) element.classList.add("current");
  const mark = selected ? null : current;
  const state = mark && !isOpen(mark) ? `${mark.state}${mark.by && mark.by !== outline.user ? ` by ${mark.by}` : ""}` : "";
  const hint = marks.length ? "Choose a mark, or select words to add one." : "No marks. Select words to add one.";
  $("#kind").className = mark ? `type c${mark.colour}` : "type";
  $("#kind").textContent = selected ? "New mark" : mark?.type ?? "";
  $("#state").textContent = state;
  $("#quote").textContent = (selected ?? mark)?.quote ?? "";
  $("#remark").textContent = selected ? "" : mark ? mark.remark : hint;
  $("#verb").textContent = selected ? "Mark as" : "Change to";
  $("#verdicts").hidden = Boolean(selected);
  $("#selected").hidden = !selected;
  $('[data-do="respan"]').hidden = !overlaps(current, selected);
  for (const button of $$(".verdict")) button.disabled = !mark;
  for (const button of $$("#types button")) {
    button.disabled = !(selected || mark?.hasType);
    button.ariaCurrent = Boolean(mark) && button.dataset.type === mark.type;
  }
  $("#done").textContent = outline.done ? "Reopen" : "Finish";
  showCounts();
}

function showCounts() {
  const standing = outline.kinds.map(() => 0);
  let reviewed = 0;
  for (const mark of marks) {
    standing[mark.kind] += mark.state !== "rejected";
    reviewed += !isOpen(mark);
  }
  for (const [at, count] of standing.entries()) $(`.legend .k${at} b`).textContent = number(count);
  $("#tally").textContent = `${number(reviewed)} of ${number(marks.length)} reviewed${outline.done ? " · done" : ""}`;
  Object.assign($("#reviewed"), { max: marks.length || 1, value: reviewed });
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
