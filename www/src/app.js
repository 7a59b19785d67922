// The search form: signs in, sends searches, and keeps the current one in the address.

import { appendRows, describeStats, element, startTable } from "./results.js";

const SEARCH_FIELDS = ["repository", "query", "start", "end"];
const [form, signIn, stats, problem, warnings, table, more] =
  ["search", "sign-in", "stats", "problem", "warnings", "results", "more"].map((id) => document.getElementById(id));

let inFlight = new AbortController();

// A fragment is never sent to the server. The token leaves it at once, so that a copied link does not carry it.
function loadAddress() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  form.elements.token.value = fragment.get("token") ?? sessionStorage.getItem("token") ?? "";
  for (const name of SEARCH_FIELDS) {
    form.elements[name].value = fragment.get(name) ?? form.elements[name].defaultValue;
  }
  if (form.elements.token.value) submit("replaceState");
  else signIn.hidden = false;
}

function submit(historyMethod) {
  sessionStorage.setItem("token", form.elements.token.value.trim());
  const filled = SEARCH_FIELDS.map((name) => [name, form.elements[name].value.trim()]).filter(([, value]) => value);
  history[historyMethod](null, "", `#${new URLSearchParams(filled)}`);
  showPage({ query: "", ...Object.fromEntries(filled) });
}

async function fetchPage({ repository, ...body }, signal) {
  const response = await fetch(`api/v1/repositories/${encodeURIComponent(repository)}/search`, {
    method: "POST",
    headers: { authorization: `Bearer ${sessionStorage.getItem("token")}`, "content-type": "application/json" },
    body: JSON.stringify(body),
    signal,
  });
  signIn.hidden = response.status !== 401;
  const reply = await response.json().catch(() => ({ error: { message: `HTTP ${response.status}` } }));
  if (reply.error) throw new Error(reply.error.message);
  return reply;
}

async function showPage(search) {
  inFlight.abort();
  const { signal } = (inFlight = new AbortController());
  const started = performance.now();
  stats.textContent = "Searching…";
  problem.hidden = more.hidden = true;
  try {
    const page = await fetchPage(search, signal);
    if (!search.cursor) startTable(table, page);
    const notes = [...page.warnings, ...appendRows(table, page)];
    warnings.replaceChildren(...notes.map((note) => element("li", note)));
    stats.textContent = describeStats(table, page, performance.now() - started);
    more.hidden = !page.cursor;
    more.onclick = () => showPage({ ...search, cursor: page.cursor });
  } catch (error) {
    if (signal.aborted) return;
    for (const stale of [stats, warnings, table]) stale.replaceChildren();
    problem.textContent = error.message;
    problem.hidden = false;
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  submit("pushState");
});
addEventListener("hashchange", loadAddress);
loadAddress();
