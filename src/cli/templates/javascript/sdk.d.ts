declare module "@redpanda-data/transform-sdk" {
  export interface RecordData {
    array(): Uint8Array;
    text(): string;
    json(): any;
  }

  export interface WrittenRecord {
    key: RecordData | null;
    value: RecordData | null;
    headers: { key: string; value: RecordData | null }[];
  }

  export type Data = RecordData | string | Uint8Array | ArrayBuffer | null;

  export interface Record {
    key?: Data;
    value?: Data;
    headers?: { key: Data; value?: Data }[];
  }

  export interface OnRecordWrittenEvent {
    record: WrittenRecord;
  }

  export interface RecordWriter {
    /** To the first output topic, unless the options name another. */
    write(record: Record, options?: { topic?: string }): void;
  }

  export function onRecordWritten(
    callback: (event: OnRecordWrittenEvent, writer: RecordWriter) => void,
  ): void;
}
