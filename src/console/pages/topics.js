import { checked, chunks, each, kafka } from "./api.js";
import {
  EARLIEST,
  LATEST,
  TOPIC_RESOURCE,
  metadata,
  missing,
  offsets,
  partitionsOf,
} from "./cluster.js";
import {
  action,
  address,
  badge,
  card,
  choice,
  field,
  filtered,
  heading,
  link,
  table,
} from "./dom.js";
import { byText, count, size, sum } from "./format.js";
import { topicPage } from "./topic.js";

const MODE = "redpanda.storage.mode";

// By topic, over all replicas. Empty for a user who may not describe the cluster.
async function diskUse(brokers) {
  const used = new Map();
  const ask = ({ node_id }) =>
    kafka("DescribeLogDirs", { topics: null }, node_id).catch(() => ({ results: [] }));
  for (const { results } of await each(brokers, ask))
    for (const { name, partitions } of results.flatMap(({ topics }) => topics))
      used.set(
        name,
        (used.get(name) ?? 0) + sum(partitions.map((partition) => partition.partition_size)),
      );
  return used;
}

async function storageModes(topics) {
  const resourceOf = ({ name }) => ({
    resource_type: TOPIC_RESOURCE,
    resource_name: name,
    configuration_keys: [MODE],
  });
  const replies = await each(chunks(topics, 1000), (some) =>
    kafka("DescribeConfigs", { resources: some.map(resourceOf) }),
  );
  return new Map(
    replies
      .flatMap(({ results }) => results)
      .map((found) => [found.resource_name, found.configs[0]?.value]),
  );
}

function creation() {
  const fields = () => [
    field("Name", "name", { required: true }),
    field("Partitions", "partitions", {
      type: "number",
      min: 1,
      placeholder: "The cluster's default",
    }),
    field("Replicas", "replicas", { type: "number", min: 1, placeholder: "The cluster's default" }),
    choice("Storage", "mode", [["", "The cluster's default"], "local", "tiered", "cloud"]),
  ];
  return action(
    "Create",
    "Create a topic",
    fields,
    async ({ name, partitions, replicas, mode }) => {
      const topic = {
        name: name.trim(),
        num_partitions: Number(partitions || -1),
        replication_factor: Number(replicas || -1),
        configs: mode ? [{ name: MODE, value: mode }] : [],
      };
      return checked((await kafka("CreateTopics", { topics: [topic], timeout_ms: 4000 })).topics[0])
        .name;
    },
    (name) => location.assign(address("topics", name)),
  );
}

export async function topicsPage(signal, name, tab) {
  if (name) return topicPage(signal, name, tab);
  const { brokers, topics } = await metadata();
  const all = partitionsOf(topics);
  const causes = new Map();
  const [starts, ends, used, modes] = await Promise.all([
    offsets(all, EARLIEST, causes),
    offsets(all, LATEST, causes),
    diskUse(brokers),
    storageModes(topics),
  ]);
  const isInternal = (topic) => topic.is_internal || topic.name.startsWith("_");
  topics.sort((a, b) => isInternal(a) - isInternal(b) || byText((topic) => topic.name)(a, b));
  const cellsOf = (topic) => [
    [link(topic.name, "topics", topic.name), isInternal(topic) && [" ", badge("internal")]],
    modes.get(topic.name) === "unset" ? "default" : (modes.get(topic.name) ?? "–"),
    count(topic.partitions.length),
    count(topic.partitions[0]?.replica_nodes.length),
    count(sum(partitionsOf([topic]).map(({ key }) => ends.get(key) - starts.get(key)))),
    size(used.get(topic.name)),
  ];
  const titles = ["Topic", "Storage", "#Partitions", "#Replicas", "#Offsets held", "#On disks"];
  const show = (some) => table(titles, some, cellsOf, "No topics.");
  return [
    heading("Topics", creation()),
    missing("offsets", causes),
    card(
      "",
      filtered(topics, (topic) => topic.name, show),
    ),
  ];
}
