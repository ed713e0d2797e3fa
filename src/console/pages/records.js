import { missing } from "./cluster.js";
import {
  alert,
  badge,
  card,
  choice,
  element,
  faint,
  field,
  fill,
  form,
  table,
  tableRow,
} from "./dom.js";
import { count, indented, instant, size } from "./format.js";
import { PAGE_SIZE, beginScan } from "./scan.js";

const TITLES = ["#Partition", "#Offset", "Time (UTC)", "Key", "Value"];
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

// Rows are only added, so those that the user has opened stay so.
function addRows(shown, records) {
  const body = shown.querySelector("tbody");
  if (body) body.append(...records.map((record) => tableRow(TITLES, cellsOf(record))));
  else if (records.length > 0) fill(shown, table(TITLES, records, cellsOf));
}

function progress(scan, shownCount) {
  const ahead = scan.bufferedCount > 0 ? `, and ${count(scan.bufferedCount)} more found` : "";
  return `${count(shownCount)} records${ahead} in ${count(scan.passed)} offsets`;
}

function results(signal, scan) {
  const [shown, trouble] = [element("div"), element("div.stack", { hidden: true })];
  const status = element("span.faint", { role: "status" });
  const button = element("button", { click: toggle });
  let [shownCount, isReading, isStopped] = [0, false, false];
  const isWanted = () => !isStopped && !signal.aborted;

  // The second click of a double click would undo the first.
  function toggle({ detail }) {
    if (detail > 1) return;
    if (isReading) isStopped = true;
    else readPage();
  }

  async function readPage() {
    const goal = PAGE_SIZE * (Math.floor(shownCount / PAGE_SIZE) + 1);
    let failures = [];
    isReading = trouble.hidden = true;
    isStopped = false;
    button.textContent = "Stop";
    while (isWanted() && !scan.isOver && shownCount < goal && failures.length === 0) {
      failures = await scan.advance(isWanted);
      const records = scan.take(goal - shownCount);
      addRows(shown, records);
      shownCount += records.length;
      status.textContent = progress(scan, shownCount);
    }
    if (scan.isOver && shownCount === 0) fill(shown, faint("No records."));
    fill(trouble, failures.map(alert));
    trouble.hidden = failures.length === 0;
    isReading = false;
    button.textContent = "Read on";
    button.hidden = scan.isOver;
  }

  readPage();
  return [shown, trouble, element("div.bar", {}, button, status)];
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
    const causes = new Map();
    const begun = await beginScan(chosen, values.start, at, values.search, causes);
    if (own === scan)
      fill(
        output,
        missing("records", causes),
        results(AbortSignal.any([signal, own.signal]), begun),
      );
  }
  reveal("newest");
  browse({ partition: "", start: "newest", offset: 0, search: "" }).catch((error) =>
    fill(output, alert(error.message)),
  );
  return card("", element("div.stack", {}, form("form.bar", fields, "Search", browse), output));
}
