//go:build wasm

// The broker's side of a data transform.

package main

import (
	"encoding/binary"
	"fmt"
	"time"
	"unsafe"
)

// Header is one of a record's.
type Header struct {
	Key, Value []byte
}

// Record has a nil slice for null. Its bytes last until the callback returns. A write ignores
// Offset and Time.
type Record struct {
	Key, Value []byte
	Headers    []Header
	Offset     int64
	Time       time.Time
}

//go:wasmimport redpanda_transform check_abi_version_2
func checkVersion()

//go:wasmimport redpanda_transform read_batch_header
func readHeader(offset, count, leaderEpoch, attributes, lastDelta, baseTime, maxTime, producer, epoch, sequence unsafe.Pointer) int32

//go:wasmimport redpanda_transform read_next_record
func readRecord(attributes, timestamp, offset, buffer unsafe.Pointer, capacity int32) int32

//go:wasmimport redpanda_transform write_record_with_options
func writeRecord(payload unsafe.Pointer, size int32, options unsafe.Pointer, optionsSize int32) int32

var output []byte

func putBytes(target, bytes []byte) []byte {
	if bytes == nil {
		return binary.AppendVarint(target, -1)
	}
	return append(binary.AppendVarint(target, int64(len(bytes))), bytes...)
}

// Write writes to one of the output topics, or with "" to the first.
func Write(record Record, topic string) error {
	output = putBytes(putBytes(output[:0], record.Key), record.Value)
	output = binary.AppendVarint(output, int64(len(record.Headers)))
	for _, header := range record.Headers {
		output = putBytes(putBytes(output, header.Key), header.Value)
	}
	var options []byte
	if topic != "" {
		options = putBytes([]byte{1}, []byte(topic))
	}
	result := writeRecord(unsafe.Pointer(&output[0]), int32(len(output)),
		unsafe.Pointer(unsafe.SliceData(options)), int32(len(options)))
	if result < 0 {
		return fmt.Errorf("the broker refuses a record for the output %q, with code %d", topic, result)
	}
	return nil
}

type payload []byte

func (rest *payload) number() int64 {
	number, size := binary.Varint(*rest)
	*rest = (*rest)[size:]
	return number
}

func (rest *payload) bytes() []byte {
	size := rest.number()
	if size < 0 {
		return nil
	}
	bytes := (*rest)[:size:size]
	*rest = (*rest)[size:]
	return bytes
}

func parse(rest payload, offset, timestamp int64) Record {
	record := Record{Key: rest.bytes(), Value: rest.bytes(), Offset: offset, Time: time.UnixMilli(timestamp)}
	for count := rest.number(); count > 0; count-- {
		record.Headers = append(record.Headers, Header{rest.bytes(), rest.bytes()})
	}
	return record
}

// Run never returns. An error stops the transform, which the broker then starts again.
func Run(onRecord func(Record) error) {
	checkVersion()
	var buffer []byte
	var count int32
	var offset, timestamp, ignored int64
	unused := unsafe.Pointer(&ignored)
	for {
		size := readHeader(unused, unsafe.Pointer(&count), unused, unused, unused, unused, unused, unused, unused, unused)
		if int(size) > len(buffer) {
			buffer = make([]byte, size)
		}
		for ; count > 0; count-- {
			taken := readRecord(unused, unsafe.Pointer(&timestamp), unsafe.Pointer(&offset), unsafe.Pointer(&buffer[0]), size)
			if err := onRecord(parse(buffer[:taken], offset, timestamp)); err != nil {
				panic(err)
			}
		}
	}
}
