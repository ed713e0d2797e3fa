// Reads a topic's committed records, as they stood when the scan began.
import { each, patiently, request, segment } from "./api.js";
import { EARLIEST, LATEST, offsets } from "./cluster.js";

export const PAGE_SIZE = 50;
const WINDOW_MAX = 4000;

// Each of these yields `records` and how many offsets it has `passed`, or a `failure`. Throwing
// would end it, where now its next step tries again.
async function* forward(partition, from, to, search, limit) {
  while (from < to) {
    const query = { partition: partition.partition_index, from, to, limit, search };
    const path = `api/records/${segment(partition.topic)}?${new URLSearchParams(query)}`;
    try {
      const { records, next } = await patiently(() => request("GET", path));
      yield { records, passed: Math.min(next, to) - from };
      from = next;
      limit = widened(limit);
    } catch (error) {
      yield { failure: `Partition ${partition.partition_index} cannot be read: ${error.message}` };
    }
  }
}

// Many partitions each begin with few records, but one of them may have to fill the page.
const widened = (size) => Math.max(size, Math.min(2 * size, PAGE_SIZE));

// A log reads only forwards, so this goes back window by window, ever wider while none has a record.
async function* backward(partition, start, end, search, limit) {
  for (let width = limit; end > start;) {
    const from = Math.max(start, end - width);
    const found = [];
    for await (const step of forward(partition, from, end, search, WINDOW_MAX)) {
      found.push(...(step.records ?? []));
      yield { ...step, records: [] };
    }
    yield { records: found.reverse() };
    width = found.length > 0 ? widened(width) : Math.min(4 * width, WINDOW_MAX);
    end = from;
  }
}

// Merges partitions by time, but never against a partition's own order.
class Scan {
  passed = 0;

  constructor(readers, direction) {
    this.cursors = readers.map((reader) => ({ reader, buffer: [] }));
    this.direction = direction;
  }

  get isOver() {
    return this.cursors.length === 0;
  }

  get bufferedCount() {
    return this.cursors.reduce((total, { buffer }) => total + buffer.length, 0);
  }

  // Takes one step in each partition that has nothing buffered, and gives the failures.
  async advance(isWanted) {
    const failures = [];
    const empty = this.cursors.filter(({ buffer }) => buffer.length === 0);
    await each(empty, async (cursor) => {
      if (!isWanted() || failures.length > 0) return;
      const { done, value = {} } = await cursor.reader.next();
      cursor.isDone = done;
      cursor.buffer = value.records ?? [];
      this.passed += value.passed ?? 0;
      if (value.failure) failures.push(value.failure);
    });
    this.cursors = this.cursors.filter(({ isDone }) => !isDone);
    return failures;
  }

  // Stops as soon as a buffer is empty, since that partition may hold the next record.
  take(most) {
    const taken = [];
    const timeOf = ({ buffer }) => this.direction * buffer[0].timestamp;
    const isReady = () => !this.isOver && this.cursors.every(({ buffer }) => buffer.length > 0);
    while (taken.length < most && isReady()) {
      const first = this.cursors.reduce((best, next) =>
        timeOf(next) < timeOf(best) ? next : best,
      );
      taken.push(first.buffer.shift());
    }
    return taken;
  }
}

// `start` is newest, oldest, offset or time, and `at` goes with the last two. `causes` gets the
// reason for each partition that is left out.
export async function beginScan(partitions, start, at, search, causes) {
  const ask = (timestamp) => offsets(partitions, timestamp, causes, true);
  const [starts, ends] = await Promise.all([ask(start === "time" ? at : EARLIEST), ask(LATEST)]);
  const isKnown = ({ key }) => starts.has(key) && ends.has(key);
  const limit = Math.ceil(PAGE_SIZE / partitions.length);
  const readers = partitions.filter(isKnown).map((partition) => {
    const [first, end] = [starts.get(partition.key), ends.get(partition.key)];
    const from = first < 0 ? end : Math.max(first, start === "offset" ? at : 0);
    return (start === "newest" ? backward : forward)(partition, from, end, search, limit);
  });
  return new Scan(readers, start === "newest" ? -1 : 1);
}
