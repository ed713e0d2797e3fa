import { each } from "./api.js";
import { alert, badge, card, choice, element, faint, field, fill, form, table } from "./dom.js";
import { count, indented, instant, size } from "./format.js";
import { beginScan } from "./scan.js";

const PAGE_SIZE = 50;
const SCHEMA_FORMATS = ["avro", "protobuf", "json"];

function brief(part, length) {
  if (part === null) return faint("null");
  const text = part.text.length > length ? `${part.text.slice(0, length)}…` : part.text;
  return [part.format !== "text" && [badge(part.format), " "], element("code", {}, text)];
}

function whole(title, part) {
  if (part === null) return element("div", {}, faint(`${title}: null`));
  const notes = [
    part.format,
    size(part.size),
    part.schema_id && `schema ${part.schema_id}`,
    part.is_cut && "only its start is shown",
  ];
  return element(
    "div",
    {},
    faint(`${title}: ${notes.filter(Boolean).join(", ")}`),
    part.fault && alert(`It cannot be decoded: ${part.fault}`),
    element("pre", {}, SCHEMA_FORMATS.includes(part.format) ? indented(part.text) : part.text),
  );
}

function expandable(record) {
  const unshown = record.header_count - record.headers.length;
  const contents = () => [
    whole("Key", record.key),
    whole("Value", record.value),
    record.headers.map(({ key, value }) => whole(`Header ${key.text}`, value)),
    unshown > 0 && faint(`${count(unshown)} more headers are not shown.`),
  ];
  const summary = element("summary", {}, brief(record.value, 110));
  return element(
    "details",
    {
      toggle: ({ target }) =>
        target.children.length === 1 && target.append(element("div", {}, contents())),
    },
    summary,
  );
}

const cellsOf = (record) => [
  record.partition,
  count(record.offset),
  element("time", {}, instant(record.timestamp)),
  brief(record.key, 30),
  expandable(record),
];

// By time across partitions, but never against a partition's own order.
function merged(records, direction) {
  const queues = [...Map.groupBy(records, (record) => record.partition).values()];
  const isBefore = (a, b) => direction * (a[0].timestamp - b[0].timestamp) < 0;
  return records.map(() =>
    queues
      .filter((queue) => queue.length > 0)
      .reduce((best, queue) => (isBefore(queue, best) ? queue : best))
      .shift(),
  );
}

function results(signal, { cursors, missed }, direction) {
  const [shown, status, trouble] = [
    element("div"),
    element("span.faint", { role: "status" }),
    element("div"),
  ];
  const records = [];
  let passed = 0;
  let isWanted = false;
  const button = element("button", { click: () => (isWanted ? (isWanted = false) : readPage()) });

  async function step(cursor, found) {
    if (!isWanted || signal.aborted) return;
    const { done, value } = await cursor.next().catch((error) => {
      fill(trouble, alert(error.message));
      return { done: true };
    });
    if (done) cursors = cursors.filter((other) => other !== cursor);
    found.push(...(value?.[0] ?? []));
    passed += value?.[1] ?? 0;
    status.textContent = `${count(records.length + found.length)} records in ${count(passed)} offsets`;
  }

  async function readPage() {
    const found = [];
    isWanted = true;
    button.textContent = "Stop";
    while (isWanted && !signal.aborted && cursors.length > 0 && found.length < PAGE_SIZE)
      await each(cursors, (cursor) => step(cursor, found));
    records.push(...merged(found, direction));
    fill(
      shown,
      table(
        ["#Partition", "#Offset", "Time (UTC)", "Key", "Value"],
        records,
        cellsOf,
        "No records.",
      ),
    );
    isWanted = false;
    button.textContent = "Read on";
    button.hidden = cursors.length === 0;
  }

  readPage();
  const warning =
    missed.length > 0 &&
    alert(
      `No leader answers for partitions ${missed.map((each) => each.partition_index).join(", ")}.`,
    );
  return [warning, trouble, shown, element("div.bar", {}, button, status)];
}

export function recordsTab(signal, _, partitions) {
  const output = element("div.stack");
  const offset = field("Offset", "offset", { type: "number", min: 0, value: 0 });
  const time = field("Time (UTC)", "time", {
    type: "datetime-local",
    step: 1,
    value: new Date().toISOString().slice(0, 19),
  });
  const reveal = (start) => {
    offset.hidden = start !== "offset";
    time.hidden = start !== "time";
  };
  const starts = [
    ["newest", "Newest"],
    ["oldest", "Oldest"],
    ["offset", "An offset"],
    ["time", "A time"],
  ];
  const fields = [
    choice("Partition", "partition", [
      ["", "All"],
      ...partitions.map((each) => each.partition_index),
    ]),
    choice("From", "start", starts, { change: ({ target }) => reveal(target.value) }),
    offset,
    time,
    field("Containing", "search", {
      type: "search",
      placeholder: "Text in a key, a value or a header",
    }),
  ];
  let scan = new AbortController();
  async function browse(values) {
    const at =
      values.start === "time" ? Math.max(Date.parse(`${values.time}Z`), 0) : Number(values.offset);
    if (Number.isNaN(at)) throw new Error("Give the time to start from.");
    scan.abort();
    const own = (scan = new AbortController());
    const chosen = values.partition === "" ? partitions : [partitions[Number(values.partition)]];
    const begun = await beginScan(chosen, values.start, at, values.search, PAGE_SIZE);
    if (own === scan)
      fill(
        output,
        results(AbortSignal.any([signal, own.signal]), begun, values.start === "newest" ? -1 : 1),
      );
  }
  reveal("newest");
  browse({ partition: "", start: "newest", offset: 0, search: "" }).catch((error) =>
    fill(output, alert(error.message)),
  );
  return card("", element("div.stack", {}, form("form.bar", fields, "Search", browse), output));
}
