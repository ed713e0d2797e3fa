// ConnectRPC's JSON leaves zeros out, and has long numbers and durations as text.
import { admin } from "./api.js";
import { alert, badge, card, element, faint, heading, link, table } from "./dom.js";
import { count, duration, sum } from "./format.js";

function stateOf(state = "") {
  const word = state
    .replace(/.*_STATE_/, "")
    .replaceAll("_", " ")
    .toLowerCase();
  return badge(
    word || "unknown",
    { active: "good", faulted: "bad", "link unavailable": "bad" }[word],
  );
}

function topicCells({ name, status }) {
  const partitions = status.partitionInformation ?? [];
  const reason = status.reason || partitions.find((partition) => partition.reason)?.reason;
  return [
    link(name, "topics", name),
    [stateOf(status.state), reason ? alert(reason) : null],
    count(partitions.length),
    count(sum(partitions.map((partition) => Number(partition.lagRecords ?? 0)))),
    duration(
      partitions.reduce(
        (most, partition) => Math.max(most, 1000 * parseFloat(partition.lag ?? "0")),
        0,
      ),
    ),
  ];
}

function linkCard({ name, configurations, status }) {
  const source = configurations.clientOptions.bootstrapServers.join(", ");
  const troubles = (status.taskStatuses ?? []).filter(
    (task) => task.reason && task.state !== "TASK_STATE_ACTIVE",
  );
  const strangers = status.principalsWithoutLogin ?? [];
  return card(
    name,
    element(
      "div.stack",
      {},
      element(
        "div.bar",
        {},
        status.ended ? badge("ended") : stateOf(status.state),
        status.promoting && badge("promoting"),
        faint(`from ${source}`),
      ),
      troubles.map((task) =>
        element("div", {}, `${task.name} `, stateOf(task.state), ` ${task.reason}`),
      ),
      strangers.length > 0 && alert(`These have ACLs but no login here: ${strangers.join(", ")}`),
      table(
        ["Topic", "State", "#Partitions", "#Records behind", "#Time behind"],
        status.shadowTopics ?? [],
        topicCells,
        "No topics yet.",
      ),
    ),
  );
}

export async function shadowsPage() {
  const { shadowLinks = [] } = await admin(
    "redpanda.core.admin.v2.ShadowLinkService/ListShadowLinks",
    "POST",
    {},
  );
  return [
    heading("Shadow links"),
    shadowLinks.length > 0
      ? shadowLinks.map(linkCard)
      : card("", faint("This cluster is no standby.")),
    faint("Create a link, fail over or promote with weir shadow."),
  ];
}
