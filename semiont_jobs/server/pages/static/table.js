// The table of fields: its downloads, and coming back to the cell that was opened.
import { $$ } from "./api.js";
import { offerDownloads } from "./export.js";

const query = new URLSearchParams(location.search);
const links = query.has("page") ? [] : $$(".cells a").filter((link) => link.pathname === `/documents/${query.get("row")}`);
const link = links.find((one) => new URLSearchParams(one.search).get("field") === query.get("field")) ?? links[0];
link?.focus();
link?.scrollIntoView({ block: "center", inline: "nearest" });

// A page that the browser has kept lacks the decisions that were made since.
addEventListener("pageshow", (event) => event.persisted && location.reload());
offerDownloads();
