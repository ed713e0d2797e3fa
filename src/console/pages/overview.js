import { admin } from "./api.js";
import { SPAN_MS, chart } from "./chart.js";
import { metadata } from "./cluster.js";
import { alert, badge, card, element, fill, heading, table, tile } from "./dom.js";
import { count, duration, size, sum } from "./format.js";

// It outlasts the page, so that the charts are not empty on coming back.
let samples = [];

// Shows what `make` gives, again and again until the page is left. A hidden tab asks for nothing.
function live(signal, intervalMs, make) {
  const node = element("div.stack");
  async function update() {
    if (signal.aborted) return;
    if (!document.hidden) fill(node, await make().catch((error) => alert(error.message)));
    setTimeout(update, intervalMs);
  }
  update();
  return node;
}

// Bucket n holds what took under firstBoundMs * 2^n.
function quantile(buckets, share, firstBoundMs) {
  let rest = share * sum(buckets);
  for (const [place, held] of buckets.entries()) {
    const [low, high] = [place === 0 ? 0 : 2 ** (place - 1), 2 ** place];
    if (held > 0 && held >= rest) return firstBoundMs * (low + ((high - low) * rest) / held);
    rest -= held;
  }
  return NaN;
}

// Of the nodes that both readings have, and that have not started again in between.
function sampleBetween(before, after) {
  const pairs = after.nodes
    .map((node) => [before.nodes.find((old) => old.node_id === node.node_id), node])
    .filter(([old, node]) => old?.time_ms < node.time_ms && old.requests <= node.requests);
  const rate = (name) =>
    sum(
      pairs.map(([old, node]) => (1000 * (node[name] - old[name])) / (node.time_ms - old.time_ms)),
    );
  const buckets = (after.nodes[0]?.produce_latencies ?? []).map((_, place) =>
    sum(pairs.map(([old, node]) => node.produce_latencies[place] - old.produce_latencies[place])),
  );
  const [median, slowest] = [0.5, 0.99].map((share) =>
    quantile(buckets, share, after.first_latency_bound_us / 1000),
  );
  return {
    time: performance.now(),
    received: rate("received_bytes"),
    sent: rate("sent_bytes"),
    median,
    slowest,
  };
}

function traffic() {
  const perSecond = (bytes) => (Number.isFinite(bytes) ? `${size(bytes)}/s` : "–");
  const charts = [
    chart("Throughput", { received: "In", sent: "Out" }, perSecond),
    chart("Produce latency", { median: "Median", slowest: "99th percentile" }, duration),
  ];
  const row = element(
    "div.row.wide",
    {},
    charts.map(({ node }) => node),
  );
  let last = null;
  return async () => {
    const reading = await admin("v1/cluster/traffic");
    samples.push(last ? sampleBetween(last, reading) : { time: performance.now() });
    samples = samples.filter(({ time }) => time >= performance.now() - SPAN_MS);
    last = reading;
    for (const { draw } of charts) draw(samples);
    return row;
  };
}

function troubles(health) {
  const some = (names) => names.slice(0, 10).join(", ") + (names.length > 10 ? " and more" : "");
  return [
    ["Brokers are down", health.nodes_down],
    ["Disks are nearly full on brokers", health.high_disk_usage_nodes],
    ["Partitions have no leader", health.leaderless_partitions],
    ["Partitions lack a replica", health.under_replicated_partitions],
    [
      "The bucket fails",
      health.cloud_storage_errors.map((error) => `broker ${error.node_id}: ${error.cause}`),
    ],
    [
      "Iceberg tables lag",
      health.lagging_iceberg_topics.map((lagging) => `${lagging.topic}: ${lagging.cause}`),
    ],
    ["Shadow topics are faulted", health.faulted_shadow_topics],
    ["No controller is elected among", health.controller_id < 0 ? health.all_nodes : []],
  ].map(([text, names]) => names.length > 0 && alert(`${text}: ${some(names)}`));
}

async function health() {
  const [found, { topics }] = await Promise.all([admin("v1/cluster/health_overview"), metadata()]);
  const own = topics.filter((topic) => !topic.is_internal);
  const tiles = [
    tile("Health", found.is_healthy ? "Healthy" : "Unhealthy"),
    tile(
      "Brokers up",
      `${found.all_nodes.length - found.nodes_down.length} of ${found.all_nodes.length}`,
    ),
    tile("Topics", count(own.length)),
    tile("Partitions", count(sum(own.map((topic) => topic.partitions.length)))),
    tile("Under-replicated", count(found.under_replicated_count)),
    tile("Without a leader", count(found.leaderless_count)),
  ];
  return [troubles(found), element("div.row", {}, tiles)];
}

function stateOf(broker) {
  if (!broker.is_alive) return badge("down", "bad");
  if (broker.membership_status !== "active") return badge("leaving");
  return broker.maintenance_status.draining ? badge("in maintenance") : badge("up", "good");
}

async function brokers() {
  const [members, readers, known] = await Promise.all([
    admin("v1/brokers"),
    admin("v1/readers"),
    metadata([]),
  ]);
  const titles = ["Broker", "State", "Role", "Address", "Rack", "#Cores", "#Disk free", "Version"];
  const cellsOf = (broker) => {
    const listed = known.brokers.find(({ node_id }) => node_id === broker.node_id);
    const role = readers.includes(broker) ? "reader" : "broker";
    const [disk] = broker.disk_space;
    return [
      broker.node_id,
      stateOf(broker),
      broker.node_id === known.controller_id ? "controller" : role,
      listed ? `${listed.host}:${listed.port}` : "–",
      broker.rack ?? "–",
      broker.num_cores,
      disk.total > 0 ? `${size(disk.free)} of ${size(disk.total)}` : "–",
      broker.version,
    ];
  };
  return card("Brokers", table(titles, [...members, ...readers], cellsOf));
}

export function overviewPage(signal) {
  return [
    heading("Overview"),
    live(signal, 5000, health),
    live(signal, 1000, traffic()),
    live(signal, 5000, brokers),
  ];
}
