import { request, segment } from "./api.js";
import { action, address, choice, element, field, refresh } from "./dom.js";

const FORMATS = [
  ["text", "Text"],
  ["schema", "JSON, encoded by a subject's latest schema"],
  ["hex", "Hexadecimal"],
  ["null", "Null"],
];

function partFields(title, topic) {
  const name = title.toLowerCase();
  const text = field(title, name, { rows: name === "key" ? 1 : 5 }, "textarea");
  const schema = element(
    "div.row",
    { hidden: true },
    field(`${title}'s subject`, `${name}_subject`, { value: `${topic}-${name}` }),
    field(`${title}'s Protobuf message`, `${name}_message`, { placeholder: "The first" }),
  );
  const change = ({ target }) => {
    schema.hidden = target.value !== "schema";
    text.hidden = target.value === "null";
  };
  const formats =
    name === "key" ? [["text", "Text, or null when empty"], ...FORMATS.slice(1)] : FORMATS;
  return [choice(`${title}'s format`, `${name}_format`, formats, { change }), schema, text];
}

function partOf(values, name) {
  // A form makes CRLF of each line break.
  const [format, text] = [values[`${name}_format`], values[name].replaceAll("\r\n", "\n")];
  if (format === "null" || (name === "key" && format === "text" && text === "")) return null;
  if (format !== "schema") return { format, text };
  const [subject, message] = [values[`${name}_subject`].trim(), values[`${name}_message`].trim()];
  return { format, text, subject, message: message || null };
}

function headersOf(text) {
  const lines = text.split(/\r?\n/).filter((line) => line.trim() !== "");
  return lines.map((line) => {
    const [key, ...rest] = line.split("=");
    if (rest.length === 0) throw new Error(`The header "${line}" has no "=".`);
    return { key, value: rest.join("=") };
  });
}

// By this the broker knows a request that the browser has sent twice. randomUUID would need TLS.
const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function producer(topic, partitions) {
  const fields = () => [
    partFields("Key", topic),
    partFields("Value", topic),
    field(
      "Headers",
      "headers",
      { rows: 2, placeholder: "name=value, one on each line" },
      "textarea",
    ),
    choice("To partition", "partition", [
      ["", "By the key"],
      ...partitions.map((each) => each.partition_index),
    ]),
  ];
  async function produce(values) {
    await request("POST", `api/records/${segment(topic)}`, {
      id: randomId(),
      key: partOf(values, "key"),
      value: partOf(values, "value"),
      headers: headersOf(values.headers),
      partition: values.partition === "" ? undefined : Number(values.partition),
    });
    history.replaceState(null, "", address("topics", topic));
  }
  return action("Produce", `Produce to ${topic}`, fields, produce, refresh);
}
