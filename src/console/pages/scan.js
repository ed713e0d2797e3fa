// Reads a topic's committed records, as they stood when the scan began.
import { request, segment } from "./api.js";
import { EARLIEST, LATEST, offsets } from "./cluster.js";

const WINDOW_MAX = 4000;

// Each of these yields a list of records and how many offsets it has passed.
async function* forward(partition, from, to, search, limit) {
  while (from < to) {
    const query = new URLSearchParams({
      partition: partition.partition_index,
      from,
      to,
      limit,
      search,
    });
    const { records, next } = await request(
      "GET",
      `api/records/${segment(partition.topic)}?${query}`,
    );
    yield [records, Math.min(next, to) - from];
    from = next;
  }
}

// A log reads only forwards, so this goes back window by window, ever wider while none has a record.
async function* backward(partition, start, end, search, limit) {
  for (let width = limit; end > start;) {
    const from = Math.max(start, end - width);
    const found = [];
    for await (const [records, passed] of forward(partition, from, end, search, WINDOW_MAX)) {
      found.push(...records);
      yield [[], passed];
    }
    yield [found.reverse(), 0];
    width = found.length > 0 ? width : Math.min(4 * width, WINDOW_MAX);
    end = from;
  }
}

// `start` is newest, oldest, offset or time, and `at` goes with the last two.
export async function beginScan(partitions, start, at, search, pageSize) {
  const ask = (timestamp) => offsets(partitions, timestamp, true);
  const [starts, ends] = await Promise.all([ask(start === "time" ? at : EARLIEST), ask(LATEST)]);
  const isKnown = ({ key }) => starts.has(key) && ends.has(key);
  const limit = Math.ceil(pageSize / partitions.length);
  const cursors = partitions.filter(isKnown).map((partition) => {
    const [first, end] = [starts.get(partition.key), ends.get(partition.key)];
    const from = first < 0 ? end : Math.max(first, start === "offset" ? at : 0);
    return (start === "newest" ? backward : forward)(partition, from, end, search, limit);
  });
  return { cursors, missed: partitions.filter((partition) => !isKnown(partition)) };
}
