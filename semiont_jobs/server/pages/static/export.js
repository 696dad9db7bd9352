// The Download menu. The file is fetched, so that a refusal is shown on the page.
import { $, request } from "./api.js";
import { complain, guarded, say } from "./notices.js";

/** `ready` is awaited first, so that the file has every decision. */
export function offerDownloads(ready = () => {}) {
  const close = () => $(".menu[open]")?.removeAttribute("open");
  addEventListener("click", (event) => event.target.closest(".menu") || close());
  addEventListener("keydown", (event) => event.key === "Escape" && close());
  addEventListener("submit", guarded(async (event) => {
    if (event.target.id !== "export") return;
    event.preventDefault();
    const query = new URLSearchParams(new FormData(event.target, event.submitter));
    close();
    say("Making the file…");
    await ready();
    const response = await request(`/v1/export?${query}`);
    const download = /filename="?([^";]+)/.exec(response.headers.get("Content-Disposition"))?.[1] ?? "export";
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    say(`Downloaded ${download}.`);
    for (const note of JSON.parse(response.headers.get("Export-Notes"))) complain(`About ${download}: ${note}.`);
  }));
}
