// Requests to the server.

const READ_SECONDS = 10;
const WRITE_SECONDS = 30;
const UPLOAD_SECONDS = 120;
const NO_ANSWER = "lensflow is not answering. Try again in a moment.";
const UNKNOWN = "lensflow did not answer, so this may or may not have been done.";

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

const failure = (faults, facts) => Object.assign(new Error(faults.map((each) => each.message).join(" ")), { faults, ...facts });

// An error has a `status`, and `faults`: each a `message`, and the `key` that it is about. It is
// `unanswered` if nothing came from lensflow itself. For a write it is then `unknown` whether it was done.
async function answerTo(url, options, seconds) {
  const headers = { ...options.headers, "Lensflow-Origin": location.origin }; // with the port, which a proxy may drop
  const response = await fetch(url, { ...options, headers, signal: AbortSignal.timeout(1000 * seconds) }).catch(() => null);
  const [status, type] = [response?.status, response?.headers.get("Content-Type") ?? ""];
  const form = type.includes("json") ? "json" : type.startsWith("image/") ? "blob" : "text";
  if (response?.ok && form === "text") return null;
  const body = await response?.[form]().catch(() => undefined);
  if (response?.ok && body !== undefined) return body;
  if (body?.faults) throw failure(body.faults, { status });
  if (body && type.includes("text/plain")) throw failure([{ key: [], message: body.trim() }], { status });
  if (status >= 400 && status < 500) throw failure([{ key: [], message: `The request was refused (${status}).` }], { status });
  const unknown = ![undefined, "HEAD"].includes(options.method);
  throw failure([{ key: [], message: unknown ? UNKNOWN : NO_ANSWER }], { status, unanswered: true, unknown });
}

// Gives JSON's value, or a picture as a Blob.
export const get = (path, query) => answerTo(urlOf(path, query), {}, READ_SECONDS);

// Gives `instead` if the server says that there is no such thing, or withholds it. Any other failure stays one.
export const unlessGone = (request, instead) => request.catch((error) => ([403, 404].includes(error.status) ? instead : Promise.reject(error)));

export const exists = (url) => unlessGone(answerTo(url, { method: "HEAD", cache: "no-store" }, READ_SECONDS).then(() => true), false);

export const signOut = () => answerTo(urlOf("page/session"), { method: "DELETE" }, READ_SECONDS);

export function send(method, path, body, headers = {}, query = {}, seconds = body instanceof Blob ? UPLOAD_SECONDS : WRITE_SECONDS) {
  if (body === undefined || body instanceof Blob) return answerTo(urlOf(path, query), { method, body, headers }, seconds);
  return answerTo(urlOf(path, query), { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json", ...headers } }, seconds);
}
