// Indexing the documents that search cannot find yet.
import { $, api, counted, rendered, swap } from "./api.js";
import { follow } from "./jobs.js";
import { guarded } from "./notices.js";

addEventListener("click", guarded(async ({ target }) => {
  if (target.id !== "index") return;
  const resources = target.dataset.resources.split(" ");
  const [shares, ends] = [new Map(), []];
  const hear = (id) => (job) => {
    shares.set(id, job.percentage ?? 0);
    const percentage = Math.floor([...shares.values()].reduce((sum, one) => sum + one) / resources.length);
    const waiting = job.waiting ? ` Waiting: ${job.waiting.reason}.` : "";
    $("#indexing").textContent = `Indexing ${counted(resources.length, "document")}: ${percentage}%.${waiting}`;
  };
  target.disabled = true;
  try {
    for (const resourceId of resources) {
      const job = await api("POST", "/v1/jobs", { metadata: { type: "parse-document" }, params: { resourceId } });
      ends.push(follow(job.metadata.id, hear(resourceId)));
    }
    await Promise.all(ends);
    swap(await rendered(location.href), "results");
  } finally {
    target.disabled = false;
  }
}));
