// Following jobs. A browser has six connections to a host for all its tabs, so few streams are open at once.
import { api } from "./api.js";

const STREAMS = 3;
const waiting = [];
let open = 0;

export const hasEnded = (job) => !["pending", "running"].includes(job.status);

export function dollars(cost) {
  if (cost == null) return "cost unknown";
  return `$${cost >= 1 || cost === 0 ? cost.toFixed(2) : Math.max(cost, 0.0001).toFixed(4)}`;
}

/** Resolves to the job's last state. `hear` is told of each. */
export function follow(id, hear = () => {}) {
  return new Promise((resolve, reject) => {
    waiting.push({ id, hear, resolve, reject });
    begin();
  });
}

function begin() {
  while (open < STREAMS && waiting.length && !document.hidden) listen(waiting.shift());
}

function listen(one) {
  const stream = new EventSource(`/v1/jobs/${one.id}/events`);
  open++;
  const close = () => {
    stream.close();
    document.removeEventListener("visibilitychange", rest);
    open--;
    begin();
  };
  const rest = () => (waiting.unshift(one), close());
  document.addEventListener("visibilitychange", rest);
  stream.onmessage = ({ data }) => {
    const job = JSON.parse(data);
    one.hear(job);
    if (hasEnded(job)) close(), one.resolve(job);
  };
  // The browser connects again by itself, unless the server has refused.
  stream.onerror = () => {
    one.hear({ status: "pending", waiting: { reason: "the server does not answer" } });
    if (stream.readyState !== EventSource.CLOSED) return;
    close();
    const later = () => setTimeout(() => (waiting.push(one), begin()), 3000);
    api("GET", `/v1/jobs/${one.id}`).then(later, (error) => ([401, 404, 409].includes(error.status) ? one.reject(error) : later()));
  };
}

document.addEventListener("visibilitychange", begin);
