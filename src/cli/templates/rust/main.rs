use redpanda_transform_sdk::{on_record_written, RecordWriter, WriteError, WriteEvent};

fn main() {
    on_record_written(on_record);
}

/// Called for each record of the input topic. It may write any number.
fn on_record(event: WriteEvent, writer: &mut RecordWriter) -> Result<(), WriteError> {
    writer.write(event.record)
}
