import { checked, chunks, each, failureOf, kafka, patiently } from "./api.js";
import { LATEST, keyOf, metadata, missing, offsets, partitionsOf } from "./cluster.js";
import { alert, badge, card, filtered, heading, link, table } from "./dom.js";
import { byText, count, sum } from "./format.js";

// Each broker lists the groups that it coordinates.
async function listGroups() {
  const { brokers } = await metadata([]);
  const troubles = [];
  const lists = await each(brokers, async ({ node_id }) => {
    try {
      const reply = await patiently(() => kafka("ListGroups", {}, node_id).then(checked));
      return reply.groups.map((group) => ({ ...group, node_id }));
    } catch (error) {
      troubles.push(alert(`The groups of broker ${node_id} are missing: ${error.message}`));
      return [];
    }
  });
  return [lists.flat().sort(byText((group) => group.group_id)), troubles];
}

const isShared = (group) => group.group_type.toLowerCase() === "share";

const positionsOf = (topics) =>
  topics.flatMap(({ name, topic_name, partitions }) =>
    partitions.map((each) => ({
      topic: name ?? topic_name,
      partition: each.partition_index,
      offset: each.committed_offset ?? each.start_offset,
      lag: each.lag < 0 ? NaN : each.lag,
    })),
  );

// The groups have one kind and one coordinator.
async function askPositions(groups) {
  const api = isShared(groups[0]) ? "DescribeShareGroupOffsets" : "OffsetFetch";
  const asked = groups.map(({ group_id }) => ({ group_id, topics: null }));
  const reply = await kafka(api, { groups: asked }, groups[0].node_id);
  for (const group of groups) {
    const answer = reply.groups.find(({ group_id }) => group_id === group.group_id);
    group.positions = positionsOf(answer.topics);
    group.failure = answer.error && failureOf(answer);
  }
  const passing = groups.find(({ failure }) => failure?.isRetriable);
  if (passing) throw passing.failure;
}

// Gives each group its `positions`, and the `failure` that keeps them from the user.
async function addPositions(groups) {
  try {
    await patiently(() => askPositions(groups));
  } catch (failure) {
    // One group's id may be what the broker has refused.
    if (groups.length > 1 && !failure.isRetriable)
      for (const group of groups) await addPositions([group]);
    else
      for (const group of groups)
        if (!group.positions) Object.assign(group, { positions: [], failure });
  }
}

// Gives alerts about what it could not find.
async function addLags(groups) {
  const alike = Map.groupBy(groups, (group) => `${group.node_id} ${isShared(group)}`);
  await each(
    [...alike.values()].flatMap((own) => chunks(own, 50)),
    addPositions,
  );
  const positions = groups.flatMap((group) => group.positions);
  const names = new Set(positions.map(({ topic }) => topic));
  const topics = (await patiently(metadata)).topics.filter(({ name }) => names.has(name));
  const causes = new Map();
  const ends = await offsets(partitionsOf(topics), LATEST, causes);
  for (const position of positions) {
    position.end = ends.get(keyOf(position.topic, position.partition));
    position.lag ??= position.offset < 0 ? NaN : Math.max(position.end - position.offset, 0);
  }
  const failed = groups.filter((group) => group.failure);
  const failures = new Map(failed.map((group) => [group.group_id, group.failure.message]));
  return [missing("offsets", failures), missing("ends", causes)];
}

// The consumer protocol's: a version, and topics with their partitions.
function decodeAssignment(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const view = new DataView(bytes.buffer);
  let place = 2;
  const take = (size) => (place += size) - size;
  const list = (read) => {
    const items = [];
    for (let left = view.getInt32(take(4)); left > 0; left--) items.push(read());
    return items;
  };
  const text = () => {
    const size = view.getUint16(take(2));
    return new TextDecoder().decode(bytes.subarray(take(size), place));
  };
  try {
    return list(() => ({ topic_name: text(), partitions: list(() => view.getInt32(take(4))) }));
  } catch {
    return [];
  }
}

async function membersOf(group) {
  const { group_id, group_type, protocol_type, node_id } = group;
  if (group_type.toLowerCase() !== "classic") {
    const api = isShared(group) ? "ShareGroupDescribe" : "ConsumerGroupDescribe";
    const { members } = checked((await kafka(api, { group_ids: [group_id] }, node_id)).groups[0]);
    return members.map((member) => ({ ...member, assigned: member.assignment.topic_partitions }));
  }
  const { members } = checked(
    (await kafka("DescribeGroups", { groups: [group_id] }, node_id)).groups[0],
  );
  return members.map((member) => ({
    ...member,
    assigned: protocol_type === "consumer" ? decodeAssignment(member.member_assignment) : [],
  }));
}

const stateOf = (group) => badge(group.group_state, group.group_state === "Stable" && "good");
const lagOf = (group) => count(group.failure ? NaN : sum(group.positions.map(({ lag }) => lag)));

async function groupPage(group) {
  const [members, troubles] = await Promise.all([membersOf(group), addLags([group])]);
  const positions = group.positions.sort(byText(({ topic, partition }) => keyOf(topic, partition)));
  const positionCells = ({ topic, partition, offset, end, lag }) => [
    link(topic, "topics", topic),
    partition,
    count(offset < 0 ? NaN : offset),
    count(end),
    count(lag),
  ];
  const memberCells = (member) => [
    member.client_id,
    member.client_host,
    member.member_id,
    member.assigned
      .map(({ topic_name, partitions }) => `${topic_name}: ${partitions.join(", ")}`)
      .join("; "),
  ];
  return [
    heading(group.group_id, stateOf(group), badge(group.group_type), badge(`lag ${lagOf(group)}`)),
    troubles,
    card(
      "Offsets",
      table(["Topic", "#Partition", "#Offset", "#End", "#Lag"], positions, positionCells),
    ),
    card("Members", table(["Client", "Host", "Member", "Partitions"], members, memberCells)),
  ];
}

export async function groupsPage(_, id) {
  const [groups, troubles] = await listGroups();
  if (id) {
    const group = groups.find(({ group_id }) => group_id === id);
    return group
      ? groupPage(group)
      : [troubles, alert(`There is no group ${id} that you may describe.`)];
  }
  troubles.push(await addLags(groups));
  const cellsOf = (group) => [
    link(group.group_id, "groups", group.group_id),
    stateOf(group),
    group.group_type,
    [...new Set(group.positions.map(({ topic }) => topic))].join(", "),
    group.node_id,
    lagOf(group),
  ];
  const show = (some) =>
    table(
      ["Group", "State", "Type", "Topics", "#Coordinator", "#Lag"],
      some,
      cellsOf,
      "No groups.",
    );
  return [
    heading("Groups"),
    troubles,
    card(
      "",
      filtered(groups, (group) => group.group_id, show),
    ),
  ];
}
