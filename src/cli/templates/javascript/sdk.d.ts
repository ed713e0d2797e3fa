// Adds to the types of the package, which `npm install` fetches for editors and tsc.
import "@redpanda-data/transform-sdk";

declare module "@redpanda-data/transform-sdk" {
  interface RecordWriter {
    /** To the output topic of that name, in place of the first. */
    write(record: Record, options: { topic?: string }): void;
  }
}
