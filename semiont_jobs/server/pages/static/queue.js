// The one queue that every input joins, so that each acts on what the ones before it left chosen.
import { $ } from "./api.js";
import { complain } from "./notices.js";

let last = Promise.resolve();
let waiting = [];
let underWay = 0;
let whenIdle = () => {};

/** How many inputs there have been, and when the last one came. */
export const inputs = { count: 0, at: 0 };
export const isIdle = () => !underWay;
export const onIdle = (act) => (whenIdle = act);

let shown = 0;
export const showBusy = (step) => ($("#panel").dataset.busy = shown += step);

/** The page is not idle until this work has ended. */
export async function track(work) {
  underWay++, showBusy(1);
  try {
    return await work;
  } finally {
    if (!--underWay) whenIdle();
    showBusy(-1);
  }
}

/** Run a command after all earlier ones. If it fails, those that wait are dropped: they counted on it. */
export function run(command, { isOwn = true } = {}) {
  const input = { isOwn };
  waiting.push(input);
  Object.assign(inputs, { count: inputs.count + 1, at: performance.now() });
  last = track(last.then(async () => {
    if (waiting[0] !== input) return;
    waiting.shift();
    try {
      await command();
    } catch (error) {
      const dropped = waiting.filter((one) => one.isOwn).length;
      waiting = [];
      complain(error.message + (dropped ? ` Keys and clicks that came after it, and did nothing: ${dropped}.` : ""));
    }
  }));
  return last;
}

/** Run something that is no key or click of the person's, and so is not missed if it is dropped. */
export const runQuietly = (command) => run(command, { isOwn: false });
