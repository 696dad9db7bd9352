// Uploads a file, follows its job, and prints each mention as cut from the text. Needs Node 18 or later.
//   SEMIONT_JOBS_TOKEN=... node examples/client.mjs examples/herschel.md [http://127.0.0.1:8000]
import { readFile } from "node:fs/promises";
import { basename } from "node:path";

const [file, server = "http://127.0.0.1:8000"] = process.argv.slice(2);

async function call(path, body) {
  const headers = { Authorization: `Bearer ${process.env.SEMIONT_JOBS_TOKEN}` };
  const answer = await fetch(`${server}/v1${path}`, { method: body ? "POST" : "GET", headers, body });
  if (!answer.ok) throw new Error((await answer.json()).detail);
  return answer;
}

async function endOf(jobId) {
  // A stream that breaks off, as at a deploy, is opened again and starts with the present state.
  for (;;) {
    let rest = "";
    for await (const chunk of (await call(`/jobs/${jobId}/events`)).body.pipeThrough(new TextDecoderStream())) {
      const lines = (rest + chunk).split("\n");
      rest = lines.pop();
      for (const line of lines.filter((one) => one.startsWith("data:"))) {
        const state = JSON.parse(line.slice(5));
        console.error(`${state.status} ${state.percentage}%`);
        if (!["pending", "running"].includes(state.status)) return state;
      }
    }
  }
}

const upload = await call(`/resources?${new URLSearchParams({ name: basename(file) })}`, await readFile(file));
for (const { id } of (await upload.json()).resources) {
  const job = { metadata: { type: "reference-annotation" }, params: { resourceId: id, entityTypes: ["Person"] } };
  const end = await endOf((await (await call("/jobs", JSON.stringify(job))).json()).metadata.id);
  if (end.status !== "complete") throw new Error(end.error ?? end.status);

  const text = await (await call(`/resources/${id}/text`)).text();
  // JavaScript's strings count UTF-16 units, in which an emoji is two.
  for (const { target } of await (await call(`/resources/${id}/annotations?offsets=utf16`)).json()) {
    const { start, end } = target.selector.find((one) => one.type === "TextPositionSelector");
    console.log(text.slice(start, end));
  }
}
