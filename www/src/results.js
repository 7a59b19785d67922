// Draws a search's reply. Log text is untrusted, so it only ever becomes a text node.

const EVENT_COLUMNS = ["@timestamp", "@rawstring"];
const TIME_COLUMNS = ["@timestamp", "_bucket"];
const MAX_ROWS_DRAWN = 5000;

export function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

export function startTable(table, { columns, rows }) {
  table.replaceChildren();
  table.className = columns ? "" : "events";
  if (rows.length > 0) {
    const headings = (columns ?? EVENT_COLUMNS).map((name) => {
      const heading = element("th", name);
      heading.className = kindOf(name, rows[0][name]);
      return heading;
    });
    table.createTHead().append(element("tr", ...headings));
  }
  table.createTBody();
}

/** Returns notes for the reader. */
export function appendRows(table, { columns, rows }) {
  for (const row of rows.slice(0, MAX_ROWS_DRAWN)) {
    const cells = columns ? columns.map((name) => cell(row, name)) : [cell(row, "@timestamp"), eventCell(row)];
    table.tBodies[0].append(element("tr", ...cells));
  }
  return rows.length > MAX_ROWS_DRAWN ? [`Showing the first ${MAX_ROWS_DRAWN} of ${rows.length} rows.`] : [];
}

export function describeStats(table, { stats }, millis) {
  const rows = table.tBodies[0].rows.length;
  const read = stats.bytes_read < 1e6 ? `${Math.ceil(stats.bytes_read / 1e3)} kB` : `${(stats.bytes_read / 1e6).toFixed(1)} MB`;
  return [
    rows === 0 ? "Nothing matched" : plural(rows, "row"),
    `${Math.round(millis)} ms`,
    `${read} in ${plural(stats.object_reads, "read")}`,
    `${stats.blocks_pruned} of ${plural(stats.blocks, "block")} pruned`,
  ].join(" · ");
}

function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function kindOf(name, value) {
  if (typeof value !== "number") return "text";
  return TIME_COLUMNS.includes(name) ? "time" : "number";
}

function cell(row, name) {
  const value = Object.hasOwn(row, name) ? row[name] : "";
  const kind = kindOf(name, value);
  const node = element("td", (kind === "time" && new Date(value).toJSON()) || String(value));
  node.className = kind;
  return node;
}

// The line, which opens to show its fields.
function eventCell({ "@rawstring": raw, ...fields }) {
  const details = element("details", element("summary", raw ?? ""));
  const listFields = () => {
    const pairs = Object.entries(fields).map(([name, value]) => element("div", element("dt", name), element("dd", String(value))));
    details.append(element("dl"));
    for (const pair of pairs) details.lastChild.append(pair);
  };
  details.addEventListener("toggle", listFields, { once: true });
  return element("td", details);
}
