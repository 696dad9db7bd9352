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

export async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Problem("The server does not answer. Check that it is running, and try again.");
  });
  if (response.status === 401) throw new Problem("You are signed out. Reload the page to sign in again.", 401);
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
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
