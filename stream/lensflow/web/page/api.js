// Requests to the server.

const READ_MS = 10_000;
const NO_ANSWER = "lensflow is not answering. Try again in a moment.";

export const encoded = encodeURIComponent;

export const queryOf = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== ""));

// Built on the origin, since fetch refuses an address that has a login in it.
export function urlOf(path, query = {}) {
  return Object.assign(new URL(path, location.origin + location.pathname), { search: queryOf(query) }).href;
}

export const socketTo = (path, query) =>
  Object.assign(new WebSocket(urlOf(path, query).replace(/^http/, "ws")), { binaryType: "arraybuffer" });

// A socket's message is a line of JSON, and then bytes.
export function unpacked(message) {
  const bytes = new Uint8Array(message);
  const end = bytes.indexOf(10);
  return [JSON.parse(new TextDecoder().decode(bytes.subarray(0, end))), bytes.subarray(end + 1)];
}

// An error has a `status`, and `faults`: each a `message`, and the `key` that it is about.
async function answerTo(url, options) {
  const response = await fetch(url, options).catch(() => null);
  const isJson = response?.headers.get("Content-Type")?.includes("json");
  if (response?.ok) return isJson ? response.json() : null;
  const isText = response?.headers.get("Content-Type")?.includes("text/plain");
  const faults = isJson ? (await response.json()).faults : [{ key: [], message: isText ? (await response.text()).trim() : NO_ANSWER }];
  throw Object.assign(new Error(faults.map((each) => each.message).join(" ")), { status: response?.status, faults });
}

export const get = (path, query) => answerTo(urlOf(path, query), { signal: AbortSignal.timeout(READ_MS) });

export const signOut = () => answerTo(urlOf("page/session"), { method: "DELETE", signal: AbortSignal.timeout(READ_MS) });

export function send(method, path, body, headers = {}, query = {}) {
  if (body === undefined || body instanceof Blob) return answerTo(urlOf(path, query), { method, body, headers });
  return answerTo(urlOf(path, query), { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json", ...headers } });
}
