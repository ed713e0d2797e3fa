import { admin, checked, kafka, segment } from "./api.js";
import {
  EARLIEST,
  LATEST,
  TOPIC_RESOURCE,
  metadata,
  missing,
  offsets,
  partitionsOf,
  properties,
} from "./cluster.js";
import {
  action,
  address,
  alert,
  badge,
  card,
  element,
  faint,
  field,
  filtered,
  heading,
  later,
  table,
  tabs,
} from "./dom.js";
import { byText, count, duration, size, sum } from "./format.js";
import { producer } from "./produce.js";
import { recordsTab } from "./records.js";

const [SET, DELETE] = [0, 1];
const SET_ON_TOPIC = 1;

function replicas(partition) {
  return partition.replica_nodes.map((node) => [
    partition.isr_nodes.includes(node) ? badge(node, "good") : badge(`${node} out of sync`, "bad"),
    " ",
  ]);
}

function tier(status, name) {
  const [start, last, bytes] = ["start_offset", "last_offset", "size_bytes"].map(
    (part) => status[`${name}_log_${part}`],
  );
  return start === null ? faint("nothing") : `${count(start)} to ${count(last)}, ${size(bytes)}`;
}

// Asks only for the rows that are shown.
function tiers({ topic, partition_index }) {
  const status = admin(`v1/cloud_storage/status/${segment(topic)}/${partition_index}`);
  const cell = (show) =>
    later(() => status.then(show, (error) => element("span.faint", { title: error.message }, "–")));
  const lag = (found) =>
    found.upload_lag_bytes > 0 && faint(`${size(found.upload_lag_bytes)} to upload`);
  return [
    cell((found) => found.storage_mode),
    cell((found) => tier(found, "local")),
    cell((found) => [tier(found, "cloud"), lag(found), found.error && alert(found.error)]),
  ];
}

async function icebergTable(name) {
  const status = await admin(`v1/iceberg/status/${segment(name)}`).catch(() => null);
  if (!status?.table) return null;
  const waiting = sum(
    status.partitions.map((partition) => partition.translation_lag + partition.commit_lag),
  );
  const lag = status.partitions.reduce((most, partition) => Math.max(most, partition.lag_ms), 0);
  const error = status.partitions.find((partition) => partition.error)?.error;
  const row = [status.table, status.location ?? "–", count(waiting), duration(lag)];
  return card(
    "Iceberg table",
    error && alert(error),
    table(["Table", "Location", "#Offsets waiting", "#Lag"], [row], (cells) => cells),
  );
}

async function partitionsTab(_, name, partitions) {
  const causes = new Map();
  const [starts, ends, iceberg] = await Promise.all([
    offsets(partitions, EARLIEST, causes),
    offsets(partitions, LATEST, causes),
    icebergTable(name),
  ]);
  const titles = [
    "Partition",
    "Leader",
    "Replicas",
    "#Start",
    "#End",
    "Storage",
    "On disk",
    "In the bucket",
  ];
  const cellsOf = (partition) => [
    partition.partition_index,
    partition.leader_id < 0 ? badge("none", "bad") : partition.leader_id,
    replicas(partition),
    count(starts.get(partition.key)),
    count(ends.get(partition.key)),
    ...tiers(partition),
  ];
  return [missing("offsets", causes), card("", table(titles, partitions, cellsOf)), iceberg];
}

function editor(topic, { name, value, config_source }) {
  const given = config_source === SET_ON_TOPIC ? value : "";
  const fields = () => [
    field("Value", "value", { value: given, placeholder: "The cluster's default" }),
  ];
  return action("Change", name, fields, async (typed) => {
    const change = {
      name,
      value: typed.value.trim() || null,
      config_operation: typed.value.trim() ? SET : DELETE,
    };
    const resources = [{ resource_type: TOPIC_RESOURCE, resource_name: topic, configs: [change] }];
    checked((await kafka("IncrementalAlterConfigs", { resources })).responses[0]);
  });
}

async function propertiesTab(_, name) {
  const isOwn = (property) => property.config_source === SET_ON_TOPIC;
  const all = (await properties(name)).sort(
    (a, b) => isOwn(b) - isOwn(a) || byText((each) => each.name)(a, b),
  );
  const cellsOf = (property) => [
    property.name,
    property.value ?? faint("unset"),
    isOwn(property) ? badge("this topic", "good") : faint("default"),
    !property.read_only && editor(name, property),
  ];
  return card(
    "",
    filtered(
      all,
      (property) => property.name,
      (some) => table(["Property", "Value", "From", ""], some, cellsOf),
    ),
  );
}

function deletion(name) {
  const fields = () => [
    "All its records will be gone for good.",
    field("Type its name", "typed", { required: true }),
  ];
  async function remove({ typed }) {
    if (typed !== name) throw new Error("That is not its name.");
    checked((await kafka("DeleteTopics", { topic_names: [name], timeout_ms: 4000 })).responses[0]);
  }
  return action("Delete", `Delete ${name}`, fields, remove, () =>
    location.assign(address("topics")),
  );
}

const TABS = new Map([
  ["records", recordsTab],
  ["partitions", partitionsTab],
  ["properties", propertiesTab],
]);

export async function topicPage(signal, name, given) {
  const partitions = partitionsOf([checked((await metadata([name])).topics[0])]);
  const tab = TABS.has(given) ? given : "records";
  return [
    heading(name, producer(name, partitions), deletion(name)),
    tabs(["Records", "Partitions", "Properties"], tab, "topics", name),
    later(async () => TABS.get(tab)(signal, name, partitions)),
  ];
}
