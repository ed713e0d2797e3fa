package main

import "github.com/redpanda-data/redpanda/src/transform-sdk/go/transform"

func main() {
	transform.OnRecordWritten(onRecord)
}

// onRecord is called for each record of the input topic. It may write any number.
func onRecord(event transform.WriteEvent, writer transform.RecordWriter) error {
	return writer.Write(event.Record())
}
