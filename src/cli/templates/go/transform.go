package main

func main() {
	Run(onRecord)
}

// onRecord is called for each record of the input topic. It may write any number.
func onRecord(record Record) error {
	return Write(record, "")
}
