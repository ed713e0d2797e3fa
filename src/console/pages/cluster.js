// What several pages ask about topics and partitions.
import { checked, chunks, each, failureOf, kafka, patiently } from "./api.js";
import { alert } from "./dom.js";

export const EARLIEST = -2;
export const LATEST = -1;
export const TOPIC_RESOURCE = 2;
const NO_LEADER = { error: "LEADER_NOT_AVAILABLE", is_retriable: true };

export function metadata(names) {
  const topics = names?.map((name) => ({ name })) ?? null;
  return kafka("Metadata", { topics, allow_auto_topic_creation: false });
}

export const keyOf = (topic, partition) => `${topic}/${partition}`;

export const partitionsOf = (topics) =>
  topics.flatMap(({ name, partitions }) =>
    partitions
      .map((partition) => ({
        ...partition,
        topic: name,
        key: keyOf(name, partition.partition_index),
      }))
      .sort((a, b) => a.partition_index - b.partition_index),
  );

// Sets each partition's key in `answers` to its offset, or to an Error.
async function askLeader(leader, partitions, timestamp, readsCommitted, answers) {
  const topics = [...Map.groupBy(partitions, ({ topic }) => topic)].map(([name, own]) => ({
    name,
    partitions: own.map(({ partition_index }) => ({ partition_index, timestamp })),
  }));
  const asked = { replica_id: -1, isolation_level: Number(readsCommitted), topics };
  try {
    if (leader < 0) throw failureOf(NO_LEADER);
    for (const topic of (await kafka("ListOffsets", asked, leader)).topics)
      for (const answer of topic.partitions)
        answers.set(
          keyOf(topic.name, answer.partition_index),
          answer.error ? failureOf(answer) : answer.offset,
        );
  } catch (error) {
    for (const { key } of partitions) answers.set(key, error);
  }
}

async function withNewLeaders(partitions) {
  const { topics } = await metadata([...new Set(partitions.map(({ topic }) => topic))]);
  const fresh = new Map(partitionsOf(topics).map((partition) => [partition.key, partition]));
  return partitions.map((partition) => fresh.get(partition.key) ?? partition);
}

// A map from each partition's key. For one that it lacks, `causes` gets the reason.
export async function offsets(partitions, timestamp, causes, readsCommitted = false) {
  const answers = new Map();
  let left = partitions;
  await patiently(async () => {
    if (answers.size > 0) left = await withNewLeaders(left);
    const asks = [...Map.groupBy(left, ({ leader_id }) => leader_id)].flatMap(([leader, led]) =>
      chunks(led, 2000).map((some) => [leader, some]),
    );
    await each(asks, (ask) => askLeader(...ask, timestamp, readsCommitted, answers));
    left = left.filter(({ key }) => answers.get(key)?.isRetriable);
    if (left.length > 0) throw answers.get(left[0].key);
  }).catch(() => {}); // `answers` has each partition's own failure.
  for (const [key, answer] of answers) {
    if (!(answer instanceof Error)) continue;
    causes.set(key, answer.message);
    answers.delete(key);
  }
  return answers;
}

// One alert for each reason in a map from names, such as that of `offsets`.
export const missing = (what, causes) =>
  [...Map.groupBy(causes.keys(), (name) => causes.get(name))].map(([cause, names]) => {
    const rest = names.length > 3 ? ` and ${names.length - 3} more` : "";
    return alert(`The ${what} of ${names.slice(0, 3).join(", ")}${rest} are missing: ${cause}`);
  });

export async function properties(name) {
  const resources = [
    { resource_type: TOPIC_RESOURCE, resource_name: name, configuration_keys: null },
  ];
  return checked((await kafka("DescribeConfigs", { resources })).results[0]).configs;
}
