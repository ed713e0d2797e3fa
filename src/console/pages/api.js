// Requests to the broker that served the page. Paths are relative, so a proxy may add a prefix.

const TOKEN = "weir-console-token";
const REQUESTS_AT_ONCE = 4;

export const keepToken = (token) => localStorage.setItem(TOKEN, token);
export const segment = encodeURIComponent;

export async function request(method, path, body, headers = {}) {
  const token = localStorage.getItem(TOKEN) ?? "none";
  const send = () =>
    fetch(path, {
      method,
      headers: { "X-Weir-Console": token, "Content-Type": "application/json", ...headers },
      body: body && JSON.stringify(body),
    });
  // The broker may just have closed an idle connection. Only a read is safe to send again.
  const response = await send()
    .catch((error) => (method === "GET" ? send() : Promise.reject(error)))
    .catch(() => {
      throw new Error("The broker cannot be reached.");
    });
  const reply = await response.json().catch(() => null);
  if (response.ok) return reply;
  if (response.status === 401) dispatchEvent(new Event("signedout"));
  throw new Error(reply?.message ?? `The broker answered ${response.status}.`);
}

export const admin = (path, method = "GET", body) => request(method, `../${path}`, body);
export const registry = (path) => request("GET", `api/registry/${path}`);
export const kafka = (api, body, node) =>
  request("POST", `api/kafka/${api}${node === undefined ? "" : `?node=${node}`}`, body);

// Gives that part of a Kafka response back, unless it has an error.
export function checked(part) {
  if (!part.error) return part;
  const lacksRight = part.error.endsWith("AUTHORIZATION_FAILED");
  throw new Error(
    lacksRight ? `You lack the right to this (${part.error}).` : part.error_message || part.error,
  );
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
