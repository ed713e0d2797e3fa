// What several pages ask about topics and partitions.
import { checked, chunks, each, kafka } from "./api.js";

export const EARLIEST = -2;
export const LATEST = -1;
export const TOPIC_RESOURCE = 2;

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

// A map from each partition's key. It lacks those whose leader gave no answer.
export async function offsets(partitions, timestamp, readsCommitted = false) {
  const found = new Map();
  const asks = [...Map.groupBy(partitions, (partition) => partition.leader_id)]
    .filter(([leader]) => leader >= 0)
    .flatMap(([leader, led]) => chunks(led, 2000).map((some) => [leader, some]));
  await each(asks, async ([leader, some]) => {
    const topics = [...Map.groupBy(some, (partition) => partition.topic)].map(([name, own]) => ({
      name,
      partitions: own.map(({ partition_index }) => ({ partition_index, timestamp })),
    }));
    const asked = { replica_id: -1, isolation_level: Number(readsCommitted), topics };
    const reply = await kafka("ListOffsets", asked, leader).catch(() => ({ topics: [] }));
    for (const topic of reply.topics)
      for (const answer of topic.partitions)
        if (!answer.error) found.set(keyOf(topic.name, answer.partition_index), answer.offset);
  });
  return found;
}

export async function properties(name) {
  const resources = [
    { resource_type: TOPIC_RESOURCE, resource_name: name, configuration_keys: null },
  ];
  return checked((await kafka("DescribeConfigs", { resources })).results[0]).configs;
}
