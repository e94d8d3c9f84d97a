// The form that stands in for the page until the browser has given a token.

const field = document.getElementById("token");
const here = location.origin + location.pathname; // without any login, which fetch refuses
const { password, searchParams } = new URL(document.URL);

async function signIn(token) {
  const headers = { "Content-Type": "application/json", "Lensflow-Origin": location.origin };
  const request = { method: "POST", headers, body: JSON.stringify({ token }) };
  const response = await fetch(new URL("page/session", here), request).catch(() => null);
  // The address is replaced, or Back would sign in again after signing out.
  if (response?.ok) return location.search || password ? location.replace(here + location.hash) : location.reload();
  const faults = { 401: "That token is wrong. Check it, and try again.", 403: "A proxy in between has to pass on the Host header." };
  document.getElementById("fault").textContent = faults[response?.status] ?? "lensflow is not answering. Try again in a moment.";
  field.setAttribute("aria-invalid", true);
  return field.select();
}

field.form.addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(field.value);
});

if (password || searchParams.has("token")) signIn(searchParams.get("token") ?? decodeURIComponent(password));
