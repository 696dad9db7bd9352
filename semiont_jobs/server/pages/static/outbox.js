// Sending decisions. Each is kept in the browser until the server has answered it.
import { $, actingAs, counted, request } from "./api.js";
import { overlaps } from "./marks.js";
import { complain, say } from "./notices.js";
import { track } from "./queue.js";

const PREFIX = `unsent ${actingAs} `;
const RETRY_MILLISECONDS = 1500;
const UNREACHABLE = [0, 502, 503, 504];

const unsent = new Set();
let isStalled = false;

export const stored = () => Promise.allSettled([...unsent].map((one) => one.reply));

function showStalled() {
  $("#stalled").hidden = !(isStalled && unsent.size);
  $("#stalled b").textContent = counted(unsent.size, "decision");
}

/** The key lets a request be repeated whose reply was lost. */
async function post(key, address, body) {
  const headers = { "Content-Type": "application/json", "Idempotency-Key": key };
  for (;;) {
    try {
      const response = await request(address, { method: "POST", headers, body: JSON.stringify(body), keepalive: true });
      return await response.json().catch((error) => Promise.reject(Object.assign(error, { status: 0 })));
    } catch (error) {
      if (!UNREACHABLE.includes(error.status)) throw error;
    }
    isStalled = true;
    showStalled();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
  }
}

function keep(key, entry) {
  // A browser whose storage is full still sends.
  try {
    localStorage[PREFIX + key] = JSON.stringify(entry);
  } catch {}
}

function hold(key, spans, work) {
  const entry = { spans };
  entry.reply = work.finally(() => {
    unsent.delete(entry);
    localStorage.removeItem(PREFIX + key);
    isStalled &&= unsent.size > 0;
    showStalled();
  });
  unsent.add(entry);
  showStalled();
  return entry.reply;
}

/**
 * Send what `compose` gives, once the decisions that overlap these spans are answered. Others go side by side.
 * `settle` is given the reply or the refusal before any decision that waits for this one is composed.
 */
export function send(address, spans, compose, settle) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const earlier = [...unsent].filter((one) => one.spans.some((span) => spans.some((own) => overlaps(span, own))));
  keep(key, { address });
  const posted = Promise.allSettled(earlier.map((one) => one.reply)).then(() => {
    const body = compose();
    keep(key, { address, body });
    return post(key, address, body);
  });
  return track(hold(key, spans, posted.then(settle, (error) => settle(null, error))));
}

/** Send what a closed tab has left. Resolves to whether there was any. */
export async function sendLeftOver() {
  const left = Object.entries(localStorage).filter(([name]) => name.startsWith(PREFIX));
  const replies = await Promise.allSettled(left.map(([name, value]) => {
    const [key, { address, body }] = [name.slice(PREFIX.length), JSON.parse(value)];
    const lost = () => Promise.reject(new Error("it waited for an earlier one on the same words"));
    return hold(key, [], body ? post(key, address, body) : lost()).catch((error) => {
      const Open = () => location.assign(`/documents/${address.split("/")[3]}`);
      complain(`A decision that a closed tab had not sent is not saved: ${error.message}`, { Open });
      throw error;
    });
  }));
  const count = replies.filter(({ status }) => status === "fulfilled").length;
  if (count) say(`Saved ${counted(count, "decision")} that a closed tab had left.`);
  return left.length > 0;
}
