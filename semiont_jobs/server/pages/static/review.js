// Deciding on marks, by key, mouse or finger.
import { $, $$, api, counted } from "./api.js";
import { offerDownloads } from "./export.js";
import { alike, fragments, isOpen, isShown, load, marks, outline, partAt, read, setState, toggleKind } from "./marks.js";
import { complain, guarded, say } from "./notices.js";
import { overlaps, reveal, show } from "./panel.js";
import { between, found, light, selectedText, spanOf } from "./selection.js";

read();
const REVIEWS = `/v1/resources/${outline.resource}/reviews`;
const KEYS = {
  a: "accept", r: "reject", j: "next", arrowright: "next", k: "previous", arrowleft: "previous", n: "open",
  u: "undo", e: "every", t: "other", f: "find", s: "respan", escape: "dismiss",
};
const past = JSON.parse(sessionStorage[REVIEWS] ?? "[]");
const toldOf = new Map();
let current = null;
let selected = null;

// Commands run in the order of their keys. Decisions are stored in that order too, while later commands go on.
let commands = Promise.resolve();
let saves = Promise.resolve();
let busy = 0;

function queued(queue, work) {
  $("#panel").dataset.busy = ++busy;
  return queue.then(guarded(work)).then((result) => (($("#panel").dataset.busy = --busy), result));
}
const run = (command) => (commands = queued(commands, command));
const draw = () => show(current, selected);

async function reload(part = outline.part) {
  await saves;
  await load(part);
  current = current?.id && partAt(current.start) === outline.part ? alike(current) ?? null : null;
  select(null);
}

function select(span) {
  selected = span;
  if (!span && $("#text").contains(getSelection().anchorNode)) getSelection().removeAllRanges();
  light(span);
  draw();
}

async function go(place) {
  const isHere = place === marks[place.index] && place.id;
  if (!isHere && partAt(place.start) !== outline.part) await reload(partAt(place.start));
  current = (isHere ? place : alike(place)) ?? null;
  select(null);
  reveal(current && fragments(current)[0]);
}

/** The nearest mark that is shown and fits, in this direction. */
function beyond(step, fits = () => true) {
  const start = outline.starts[outline.part - 1];
  const from = current?.index ?? marks.findLastIndex((mark) => mark.start < start) + (step < 0);
  for (let at = from + step; marks[at]; at += step) if (isShown(marks[at]) && fits(marks[at])) return marks[at];
}

async function goOn() {
  const next = beyond(1, isOpen);
  if (next) return go(next);
  draw();
  const left = marks.filter(isOpen).length;
  if (left) say(`That was the last. ${counted(left, "mark")} left elsewhere.`, { "Go there": () => run(ACTIONS.open) });
  else if (!outline.done) say("Every mark is reviewed. Finish the document, or download it.");
}

/** Store a decision on a mark or a span. Resolves to its reviews, or to nothing if it was not stored. */
function save(subject, decision, revert = () => {}) {
  const key = `${subject.start} ${subject.end} ${decision.type}`;
  return (saves = queued(saves, async () => {
    const after = subject.id ? subject.after : toldOf.get(key) ?? alike({ ...subject, type: decision.type })?.after ?? "";
    try {
      const { id, reviews } = await api("POST", REVIEWS, { ...decision, annotationId: subject.id, after });
      // A decision that stands already is not stored again, and is not ours to undo.
      if (id !== after && reviews[0].by === outline.user) remember({ id, start: subject.start, end: subject.end, type: subject.type });
      toldOf.delete(key);
      Object.assign(subject, { after: id, by: reviews[0].by });
      return reviews;
    } catch (error) {
      revert();
      draw();
      complain(`Not saved, “${subject.quote.slice(0, 80)}”: ${error.message}`, { Show: () => run(() => go(subject)) });
      if (error.status === 409 && !subject.id) toldOf.set(key, error.body.earlier?.id);
      if (error.status === 409) run(reload);
    }
  }));
}

function remember(step) {
  if (step) past.push(step);
  sessionStorage[REVIEWS] = JSON.stringify(past.slice(-500));
}

/** A decision after which the server has to lay out the part again. */
async function decide(subject, decision, verb) {
  const everyMention = $("#every").checked && (decision.action === "add" || decision.start === undefined);
  $("#every").checked = false;
  const reviews = await save(subject, { ...decision, everyMention });
  if (!reviews) return;
  await reload();
  current = alike({ ...subject, ...decision }) ?? null;
  draw();
  say(`${verb} ${everyMention ? `${counted(reviews.length, "mention")} of ` : ""}“${subject.quote.slice(0, 80)}”.`);
  if (decision.start === undefined) await goOn();
}

function judge(action, state, verb) {
  if (!current || selected) return;
  if ($("#every").checked) return decide(current, { action }, verb);
  const [mark, before] = [current, current.state];
  if (isOpen(mark) || (before === "rejected") !== (action === "reject")) {
    setState(mark, state);
    save(mark, { action }, () => setState(mark, before));
  }
  return goOn();
}

function giveType(type) {
  if (selected) return decide(selected, { action: "add", start: selected.start, end: selected.end, type }, "Added");
  if (current?.type === type) return ACTIONS.accept();
  if (current?.hasType) return decide(current, { action: "change", type }, `Changed to ${type}:`);
}

function ask(form) {
  for (const other of $$(".ask")) other.hidden = other !== form;
  if (form) $("input", form).select();
}

const ACTIONS = {
  accept: () => judge("accept", "accepted", "Accepted"),
  reject: () => judge("reject", "rejected", "Rejected"),
  next: () => (beyond(1) ? go(beyond(1)) : say("There is no later mark.")),
  previous: () => (beyond(-1) ? go(beyond(-1)) : say("There is no earlier mark.")),
  open() {
    const mark = beyond(1, isOpen) ?? marks.find((one) => isShown(one) && isOpen(one));
    return mark ? go(mark) : say(marks.some(isOpen) ? "Only marks of hidden types are left." : "Every mark is reviewed.");
  },
  every: () => ($("#every").checked = !$("#every").checked),
  dismiss: () => (ask(null), select(null)),
  respan: () => overlaps(current, selected) && decide(current, { action: "change", start: selected.start, end: selected.end }, "Moved"),
  async undo() {
    await saves;
    const step = past.at(-1);
    if (!step) return say("There is nothing to undo.");
    try {
      await api("DELETE", `${REVIEWS}/${step.id}`);
    } catch (error) {
      // What the server refuses for good must not block the steps before it.
      if ([404, 409].includes(error.status)) past.pop(), remember();
      throw error;
    }
    past.pop();
    remember();
    await reload(step.end ? partAt(step.start) : outline.part);
    if (step.end && alike(step)) await go(step);
    say("Undone.");
  },
  async done() {
    await saves;
    const left = marks.filter(isOpen).length;
    if (outline.done) await api("DELETE", `${REVIEWS}/${outline.done}`);
    else if (left && !confirm(`Finishing accepts ${counted(left, "mark")} that nobody has reviewed.`)) return;
    else remember({ id: (await api("POST", REVIEWS, { action: "done" })).id });
    await reload();
    say(outline.done ? "This document is done." : "Reopened.", outline.done ? { "All documents": () => location.assign("/") } : {});
  },
};

function act(name) {
  // A field takes the focus at once, so that what is typed next is no command.
  if (name === "other" || name === "find") ask($(`#${name}`));
  else run(ACTIONS[name]);
}

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isTyping = event.target.matches('input:not([type="checkbox"])');
  const isUndo = key === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey;
  if ((isTyping && key !== "escape") || (!isUndo && (event.ctrlKey || event.metaKey || event.altKey))) return;
  if (key.startsWith("arrow") && (event.shiftKey || event.target.matches("select"))) return;
  const type = /^[1-9]$/.test(key) && $$("[data-type]")[key - 1]?.dataset.type;
  if (!(type || isUndo || Object.hasOwn(KEYS, key))) return;
  event.preventDefault();
  // A key that is held down only moves: it does not decide on marks that nobody has seen.
  if (event.repeat && (busy || !["next", "previous"].includes(KEYS[key]))) return;
  noteSelection();
  if (type) run(() => giveType(type));
  else act(isUndo ? "undo" : KEYS[key]);
});

function turnTo(part) {
  run(async () => {
    await reload(part);
    current = marks.find((mark) => mark.id && isShown(mark)) ?? null;
    draw();
    scrollTo(0, 0);
  });
}

addEventListener("click", (event) => {
  const { do: action, type, part } = event.target.closest("[data-do], [data-type], [data-part]")?.dataset ?? {};
  const element = event.target.closest("#text mark:not(.off)");
  if (action) act(action);
  else if (type) run(() => giveType(type));
  else if (part) event.preventDefault(), turnTo(Number(part));
  else if (event.target.closest("#text") && !event.target.closest("summary") && !beganOnWord && getSelection().isCollapsed) {
    if (element) current = marks[/\bm(\d+)/.exec(element.className)[1]];
    select(null);
  }
});
addEventListener("change", ({ target }) => {
  if (target.id === "part") turnTo(Number(target.value));
  else if (target.closest(".legend")) toggleKind(target);
});
for (const form of $$(".ask")) {
  form.onsubmit = (event) => {
    event.preventDefault();
    const words = $("input", form).value.trim();
    if (!words) return;
    ask(null);
    $("#text").focus({ preventScroll: true });
    run(() => {
      if (form.id === "other") return giveType(words);
      const span = found(words, selected ? selected.start + 1 : current?.start ?? 0);
      if (!span) return say(`“${words}” is not in ${outline.starts.length > 1 ? "this part" : "the text"}.`);
      select(span);
      reveal(light(span));
    });
  };
}

// A selection stays ours when the browser drops it, as a phone does at a tap on a button.
function noteSelection() {
  const span = selectedText();
  if (span) (selected = span), draw();
}
document.addEventListener("selectionchange", () => (getSelection().isCollapsed || light(null), noteSelection()));

// On a picture, a drag selects words. So do two taps, or a click and a click with Shift.
let pressed = null;
let beganOnWord = false;
const wordOf = (event) => event.target.closest?.(".word") && spanOf(event.target);
addEventListener("pointerdown", (event) => {
  pressed = event.button ? null : wordOf(event);
  beganOnWord = Boolean(pressed);
});
addEventListener("pointerover", (event) => {
  if (pressed && event.buttons && wordOf(event)) select(between(pressed, wordOf(event)));
});
addEventListener("pointercancel", () => (pressed = null));
addEventListener("pointerup", (event) => {
  const [first, word] = [pressed, wordOf(event)];
  pressed = null;
  if (!word || first?.start !== word.start) return;
  if (selected && (event.shiftKey || event.pointerType === "touch")) return select(between(selected, word));
  const under = marks.filter((mark) => mark.id && isShown(mark) && overlaps(mark, word));
  // Each click goes on to the next mark on the word, and then to the word itself.
  const mark = under[selected ? 0 : under.indexOf(current) + 1];
  current = mark ?? current;
  select(mark ? null : between(word, word));
});
addEventListener("beforeunload", (event) => busy && event.preventDefault());
offerDownloads(async () => (await commands, await saves));

run(async () => {
  const query = new URLSearchParams(location.search);
  const span = { start: Number(query.get("at")), end: Number(query.get("to") ?? query.get("at")) };
  const own = marks.filter((mark) => mark.id);
  if (query.has("at") && !alike(span)) {
    draw();
    return reveal(light(span));
  }
  // With no place asked for, the review goes on where it stopped.
  const mark = query.has("at") ? alike(span) : (query.has("part") ? own : marks).find(isOpen) ?? own[0];
  return mark ? go(mark) : draw();
});
