// Requests to the broker that served the page. Paths are relative, so a proxy may add a prefix.

const TOKEN = "weir-console-token";
const REQUESTS_AT_ONCE = 4;
const PATIENCE_MS = 1500;

export const keepToken = (token) => localStorage.setItem(TOKEN, token);
// It is called for what other tabs do, which share the token and the cookie.
export const onTokenChange = (act) =>
  addEventListener("storage", ({ key }) => key === TOKEN && act());
export const segment = encodeURIComponent;

const failure = (message, isRetriable) => Object.assign(new Error(message), { isRetriable });

async function replyOf(response) {
  try {
    const text = await response.text();
    return text === "" ? null : JSON.parse(text);
  } catch {
    if (response.ok) throw failure("The broker's reply was cut short.", true);
    return null;
  }
}

export async function request(method, path, body, headers = {}) {
  const token = localStorage.getItem(TOKEN) ?? "none";
  const response = await fetch(path, {
    method,
    headers: { "X-Weir-Console": token, "Content-Type": "application/json", ...headers },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw failure("The broker cannot be reached.", true);
  });
  const reply = await replyOf(response);
  if (response.ok) return reply;
  const { status } = response;
  if (status === 401) dispatchEvent(new Event("signedout"));
  throw failure(reply?.message ?? `The broker answered ${status}.`, status === 503);
}

// For reads alone: tries again for a moment, as long as the failure is one that may pass.
export async function patiently(read) {
  const deadline = performance.now() + PATIENCE_MS;
  for (let pause = 50; ; pause *= 2) {
    try {
      return await read();
    } catch (error) {
      if (!error.isRetriable || performance.now() + pause > deadline) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

export const admin = (path, method = "GET", body) => request(method, `../${path}`, body);
export const registry = (path) => request("GET", `api/registry/${path}`);
export const kafka = (api, body, node) =>
  request("POST", `api/kafka/${api}${node === undefined ? "" : `?node=${node}`}`, body);

// Of a part of a Kafka response that has an error.
export function failureOf({ error, error_message, is_retriable }) {
  const lacksRight = error.endsWith("AUTHORIZATION_FAILED");
  return failure(
    lacksRight ? `You lack the right to this (${error}).` : error_message || error,
    is_retriable,
  );
}

// Gives that part back, unless it has an error.
export function checked(part) {
  if (part.error) throw failureOf(part);
  return part;
}

// As Promise.all of a map, but only a few at a time.
export async function each(items, act) {
  const results = [];
  let next = 0;
  async function work() {
    for (let place; (place = next++) < items.length;) results[place] = await act(items[place]);
  }
  await Promise.all(Array.from({ length: REQUESTS_AT_ONCE }, work));
  return results;
}

export function chunks(items, size) {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) =>
    items.slice(at * size, (at + 1) * size),
  );
}
