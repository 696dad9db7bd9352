// Messages. What went well passes; a problem stays until it is dismissed.
import { $ } from "./api.js";

function notice(message, actions) {
  const box = Object.assign(document.createElement("div"), { className: "notice" });
  box.append(Object.assign(document.createElement("span"), { textContent: message }));
  for (const [textContent, act] of Object.entries(actions)) {
    const onclick = guarded(() => (box.remove(), act()));
    box.append(Object.assign(document.createElement("button"), { textContent, onclick }));
  }
  return box;
}

export function say(message, actions = {}) {
  const box = notice(message, actions);
  $("#said").replaceChildren(box);
  setTimeout(() => box.remove(), Object.keys(actions).length ? 30_000 : 5000);
}

export function complain(message, actions = {}) {
  for (const box of [...$("#problems").children]) if (box.firstChild.textContent === message) box.remove();
  $("#problems").append(notice(message, { ...actions, Dismiss() {} }));
}

/** The same function, with its failure shown. */
export function guarded(act) {
  return async (...given) => {
    try {
      return await act(...given);
    } catch (error) {
      if (error.body?.code !== "other-project") complain(error.message);
    }
  };
}
