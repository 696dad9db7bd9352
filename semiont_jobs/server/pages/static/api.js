// Requests to the server. A failure is a Problem whose message can be shown as it is.

export class Problem extends Error {
  constructor(message, status = 0, body = {}) {
    super(message);
    Object.assign(this, { status, body });
  }
}

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** The project and the user that this page shows. The server refuses a request once they are another's. */
export const actingAs = document.body.dataset.as ?? "";

export async function request(address, options) {
  const headers = { ...options?.headers, "Acting-As": actingAs };
  const response = await fetch(address, { ...options, headers }).catch(() => {
    throw new Problem("The server does not answer. Check that it is running, and try again.");
  });
  if (response.status === 401) throw new Problem("You are signed out. Reload the page to sign in again.", 401);
  const body = response.ok ? {} : await response.json().catch(() => ({}));
  $("#other-project").hidden = body.code !== "other-project";
  if (response.ok) return response;
  if (body.code === "other-project") $("#other-project span").textContent = body.detail;
  throw new Problem(body.detail ?? `The server answered ${response.status}. Try again.`, response.status, body);
}

export async function api(method, address, body) {
  const json = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await request(address, { method, ...json });
  return response.status === 204 ? null : response.json();
}

/** One of our pages, as the server renders it now. */
export async function rendered(address) {
  const response = await request(address, { headers: { Accept: "application/json" } });
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** Put a page's elements in place of those with the same ids. */
export function swap(page, ...ids) {
  const focused = document.activeElement?.id;
  for (const id of ids) document.getElementById(id).replaceWith(page.getElementById(id));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

// A link or a form can send no header, so it says the same in its address, from which the next page takes it out.
function withActingAs(address) {
  const url = new URL(address);
  url.searchParams.set("as", actingAs);
  return url;
}

if (actingAs) {
  const tell = ({ target }) => {
    const link = target.closest?.('a:is([href^="/"], [href^="?"]):not([href^="/v1/"], #other-project a)');
    if (!link) return;
    const plain = link.getAttribute("href");
    link.href = withActingAs(link.href);
    setTimeout(() => link.setAttribute("href", plain));
  };
  for (const type of ["click", "auxclick"]) addEventListener(type, tell, true);
  addEventListener("submit", ({ target: form }) => {
    if (!form.matches('[action^="/"]:not([action^="/v1/"])')) return;
    // What a tab keeps, such as ticked entities, has the project's names in it.
    if (form.matches('[action^="/sign-out"]')) sessionStorage.clear();
    if (form.method === "post") return void (form.action = withActingAs(form.action));
    const field = Object.assign(document.createElement("input"), { type: "hidden", name: "as", value: actingAs });
    form.append(field);
    setTimeout(() => field.remove());
  }, true);
}

const here = new URL(location.href);
if (actingAs && here.searchParams.has("as")) {
  here.searchParams.delete("as");
  history.replaceState(null, "", here);
}
