import { onRecordWritten } from "@redpanda-data/transform-sdk";

// Called for each record of the input topic. It may write any number.
onRecordWritten((event, writer) => {
  writer.write(event.record);
});
