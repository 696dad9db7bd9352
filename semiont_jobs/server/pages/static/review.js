// The review page: what each key, button and field does.
import { $, $$ } from "./api.js";
import { refresh } from "./catching_up.js";
import { openCell, sayNone, takeChoice, useWords } from "./cells.js";
import { cursor, draw, go, goToId, goToOpen, goToUnsure, move, select, turnTo } from "./cursor.js";
import { giveType, judge, respan, takeSide } from "./decisions.js";
import { offerDownloads } from "./export.js";
import { finish, follow, mayLeave, remove, reopen } from "./finishing.js";
import { adopt, alike, isHere, isOpen, isUnsure, marks, outline, parse, showType } from "./marks.js";
import { say } from "./notices.js";
import { sendLeftOver, stored } from "./outbox.js";
import { reveal } from "./panel.js";
import { takeSelection } from "./pointing.js";
import { isIdle, run, runQuietly } from "./queue.js";
import { found, light } from "./selection.js";
import { typeOfKey } from "./types.js";
import { showHistory, undo, undoFromHistory } from "./undoing.js";

const KEYS = {
  a: "accept", r: "reject", j: "next", arrowright: "next", k: "previous", arrowleft: "previous", n: "open", u: "undo",
  e: "every", t: "other", f: "find", s: "respan", h: "history", "[": "earlier", "]": "later", escape: "dismiss",
  v: "use", x: "none", b: "back", l: "unsure",
};
const COMMANDS = {
  accept: () => judge("accept"),
  reject: () => judge("reject"),
  next: () => move(1),
  previous: () => move(-1),
  open: goToOpen,
  unsure: goToUnsure,
  every: () => ((cursor.isEvery = !cursor.isEvery), draw()),
  dismiss: () => select(null),
  history: () => (($("#outcome").textContent = ""), showHistory()),
  earlier: () => follow($('header [rel="prev"]')),
  later: () => follow($('header [rel="next"]')),
  use: () => useWords(),
  none: sayNone,
  back: () => ($("#back") ? follow($("#back")) : say("This project has no fields.")),
  respan, undo, finish, reopen, remove,
};

// A field opens and closes at once, outside the queue: that decides whether the next key is a letter or a command.
function ask(form) {
  const hadFocus = document.activeElement.closest(".ask");
  for (const other of $$(".ask")) other.hidden = other !== form;
  if (form) $("input", form).focus(), $("input", form).select();
  else if (hadFocus) $("#text").focus({ preventScroll: true });
}

function act(name) {
  if (name === "other" || name === "find") return ask($(`#${name}`));
  if (name === "dismiss") ask(null);
  run(COMMANDS[name]);
}

function findWords(text) {
  const { mark, words } = cursor;
  const span = words ? found(text, words.start + 1) : found(text, mark?.start ?? 0, mark);
  if (!span) throw new Error(`“${text}” is not in ${outline.starts.length > 1 ? "this part" : "the text"}.`);
  select(span);
  reveal(light(span));
}

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isTyping = event.target.matches('input:not([type="checkbox"])');
  const isUndo = key === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey;
  const isModified = event.ctrlKey || event.metaKey || event.altKey;
  if ($("#history").open || (isTyping && key !== "escape") || (!isUndo && isModified)) return;
  if (key.startsWith("arrow") && (event.shiftKey || event.target.matches("select"))) return;
  const isDigit = /^[1-9]$/.test(key);
  if (!(isDigit || isUndo || Object.hasOwn(KEYS, key))) return;
  event.preventDefault();
  // A key that is held down only moves: it does not decide on marks that nobody has seen.
  if (event.repeat && !(isIdle() && ["next", "previous"].includes(KEYS[key]))) return;
  takeSelection();
  if (isDigit) run(() => (typeOfKey(key) ? giveType(typeOfKey(key)) : say(`No type has the key ${key}. T names a new one.`)));
  else act(isUndo ? "undo" : KEYS[key]);
});

addEventListener("click", (event) => {
  const control = event.target.closest("[data-do], [data-type], [data-part], [data-side], [data-undo], [data-candidate], [data-choice]");
  const link = event.target.closest('a[href^="/"], #past a');
  if (link?.closest("#past")) return event.preventDefault(), run(() => showHistory(link.search));
  if (link && !isIdle() && !mayLeave() && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    return event.preventDefault(), run(() => follow(link));
  }
  if (!control) return;
  event.preventDefault();
  takeSelection();
  const [{ do: name, type, part, side, undo: reviewId, candidate, at, choice }, { mark, choices }] = [control.dataset, cursor];
  const [taken, { seen }] = [side && mark.sides[side], $("#past").dataset];
  if (name) act(name);
  else if (type) run(() => giveType(type));
  else if (part) run(() => turnTo(Number(part)));
  else if (side) run(() => takeSide(mark, taken));
  else if (candidate) run(() => goToId(candidate, Number(at)));
  else if (choice) run(() => takeChoice(choices[choice]));
  else run(() => undoFromHistory(reviewId, seen));
});

addEventListener("change", ({ target }) => {
  const { id, checked, value } = target;
  const kind = target.closest(".legend") && outline.kinds[id.slice(1)];
  if (id === "part") run(() => turnTo(Number(value)));
  else if (id === "field") run(() => openCell(value));
  else if (id === "every") run(() => ((cursor.isEvery = checked), draw()));
  else if (kind) run(() => showType(kind.type, checked));
});

for (const form of $$(".ask")) {
  form.onsubmit = (event) => {
    event.preventDefault();
    const text = $("input", form).value.trim();
    if (!text) return;
    ask(null);
    run(() => (form.id === "other" ? giveType(text) : findWords(text)));
  };
}

addEventListener("beforeunload", (event) => isIdle() || mayLeave() || event.preventDefault());
offerDownloads(() => run(stored));

adopt(parse(document));
runQuietly(async () => {
  const query = new URLSearchParams(location.search);
  const span = { start: Number(query.get("at")), end: Number(query.get("to") ?? query.get("at")) };
  cursor.from = outline.starts[outline.part - 1];
  draw();
  if (await sendLeftOver()) await refresh();
  if (query.has("field")) return openCell(query.get("field"), query.get("mark"));
  if (query.has("at") && !alike(span)) return reveal(light(span));
  // With no place asked for, the review begins with the least sure mark, or else goes on where it stopped.
  if (!query.has("at") && !query.has("part") && marks.some(isUnsure)) return goToUnsure();
  const own = marks.filter(isHere);
  const mark = query.has("at") ? alike(span) : (query.has("part") ? own : marks).find(isOpen) ?? own[0];
  if (mark) await go(mark);
});
