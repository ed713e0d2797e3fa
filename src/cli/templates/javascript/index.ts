import { onRecordWritten, OnRecordWrittenEvent, RecordWriter } from "@redpanda-data/transform-sdk";

// Called for each record of the input topic. It may write any number.
onRecordWritten((event: OnRecordWrittenEvent, writer: RecordWriter) => {
  writer.write(event.record);
});
