// From words on the screen to offsets, and back. Offsets count code points, where the browser counts UTF-16.
import { $, $$ } from "./api.js";

const length = (text) => [...text].length;
const blocks = () => $$("#text [data-start]");
const startOf = (block) => Number(block.dataset.start);

export function spanOf(word) {
  const [start, end] = word.dataset.span.split(" ").map(Number);
  return { start, end };
}

/** The span without what `edge` matches at its ends, and with its words. Null if nothing is left. */
function trimmed({ start, end }, edge = /\s/) {
  const characters = blocks().flatMap((block) => {
    const first = startOf(block);
    if (first >= end || first + block.textContent.length <= start) return [];
    const own = [...block.textContent].map((character, at) => [first + at, character]);
    return [...own.slice(Math.max(start - first, 0), end - first), [null, " "]];
  });
  const isKept = ([offset, character]) => offset !== null && !edge.test(character);
  const kept = characters.slice(characters.findIndex(isKept), characters.findLastIndex(isKept) + 1);
  if (!kept.length) return null;
  const quote = kept.map(([, character]) => character).join("").replace(/\s+/g, " ");
  return { start: kept[0][0], end: kept.at(-1)[0] + 1, quote };
}

/** What the browser's own selection holds of the text. */
export function selectedText() {
  const selection = getSelection();
  if (selection.isCollapsed || !selection.rangeCount) return null;
  const range = selection.getRangeAt(0);
  const touched = blocks().filter((block) => range.intersectsNode(block) && !block.closest("details:not([open])"));
  if (!touched.length) return null;
  const offset = (block, node, at, otherwise) => {
    if (!block.contains(node)) return startOf(block) + otherwise;
    const before = new Range();
    before.setStart(block, 0);
    before.setEnd(node, at);
    return startOf(block) + length(before.toString());
  };
  const [first, last] = [touched[0], touched.at(-1)];
  const start = offset(first, range.startContainer, range.startOffset, 0);
  return trimmed({ start, end: offset(last, range.endContainer, range.endOffset, length(last.textContent)) });
}

/** From one word of a picture to another, without the punctuation around them. */
export function between(one, other) {
  const span = { start: Math.min(one.start, other.start), end: Math.max(one.end, other.end) };
  const whole = trimmed(span);
  const brackets = whole && /\p{L}.*[(\[]|[)\]].*\p{L}/u.test(whole.quote) ? "" : "()\\[\\]";
  return trimmed(span, new RegExp(`[\\s.,;:!?"'“”‘’«»${brackets}]`)) ?? whole;
}

/** The first place of these words in the part that is from an offset on or overlaps a mark, or else the first of all. */
export function found(words, from, mark) {
  const escaped = words.trim().split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  const pattern = new RegExp(escaped.join("\\s+"), "giu");
  let first = null;
  for (const block of blocks()) {
    for (const match of block.textContent.matchAll(pattern)) {
      const start = startOf(block) + length(block.textContent.slice(0, match.index));
      const span = { start, end: start + length(match[0]) };
      if (start >= from || (mark && span.end > mark.start)) return trimmed(span);
      first ??= span;
    }
  }
  return first && trimmed(first);
}

function pointAt(offset) {
  const block = blocks().findLast((one) => startOf(one) <= offset) ?? blocks()[0];
  const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
  for (let left = Math.max(offset - startOf(block), 0); walker.nextNode(); ) {
    const characters = [...walker.currentNode.data];
    if (left <= characters.length) return [walker.currentNode, characters.slice(0, left).join("").length];
    left -= characters.length;
  }
  return [block, block.childNodes.length];
}

/** Tint a span, or none. Returns something at its place on the screen. */
export function light(span) {
  for (const word of $$(".word.lit")) word.classList.remove("lit");
  CSS.highlights?.delete("lit");
  if (!span || !blocks().length) return null;
  for (const word of $$(".word")) {
    const { start, end } = spanOf(word);
    if (start < span.end && span.start < end) word.classList.add("lit");
  }
  const range = new Range();
  range.setStart(...pointAt(span.start));
  range.setEnd(...pointAt(span.end));
  CSS.highlights?.set("lit", new Highlight(range));
  return $(".word.lit") ?? range;
}
