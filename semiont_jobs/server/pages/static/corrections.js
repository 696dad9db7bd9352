// What a reject or a retype throughout the project has covered.
import { counted } from "./api.js";

export function reach({ aliases, mentions, documents, decided }) {
  const more = aliases.length > 5 ? ` and ${aliases.length - 5} more` : "";
  const stay = decided ? ` Left as somebody decided: ${counted(decided, "mention")}.` : "";
  return `${aliases.slice(0, 5).join(" · ")}${more}: ${counted(mentions, "mention")} in ${counted(documents, "document")}, and any that come later.${stay}`;
}
