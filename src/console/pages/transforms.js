import { admin, segment } from "./api.js";
import { action, alert, badge, card, element, faint, heading, link, table } from "./dom.js";
import { count, sum } from "./format.js";

const MOODS = { running: "good", errored: "bad" };

function states({ status }) {
  const counted = [...Map.groupBy(status, (partition) => partition.status)];
  const reason = status.find((partition) => partition.reason)?.reason;
  return [
    counted.map(([state, partitions]) => [
      badge(`${partitions.length} ${state}`, MOODS[state]),
      " ",
    ]),
    reason && alert(reason),
  ];
}

function pauser({ name, is_paused }) {
  const verb = is_paused ? "Resume" : "Pause";
  const change = () =>
    admin(`v1/transform/${segment(name)}/meta`, "PUT", { is_paused: !is_paused });
  return action(verb, `${verb} ${name}`, () => ["It keeps its progress."], change);
}

export async function transformsPage() {
  const transforms = await admin("v1/transform/");
  const topicLink = (name) => element("div", {}, link(name, "topics", name));
  const cellsOf = (transform) => [
    transform.name,
    topicLink(transform.input_topic),
    transform.output_topics.map(topicLink),
    transform.exactly_once ? "exactly once" : "at least once",
    states(transform),
    count(sum(transform.status.map((partition) => partition.lag))),
    pauser(transform),
  ];
  const titles = ["Transform", "Input", "Outputs", "Delivery", "Partitions", "#Lag", ""];
  return [
    heading(
      "Transforms",
      transforms.length > 0 && link("Their log", "topics", "_redpanda.transform_logs"),
    ),
    card("", table(titles, transforms, cellsOf, "No transforms.")),
    faint("Deploy one with weir transform."),
  ];
}
