// Runs the bundled script in an interpreter. Between the two, a record is a list of fields: its
// key, its value, and a key and a value for each header.
package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/redpanda-data/redpanda/src/transform-sdk/go/transform"
)

//go:embed bundle.js
var bundle string

var (
	engine    = goja.New()
	output    transform.RecordWriter
	unhandled []*goja.Promise
)

func toScript(field []byte) goja.Value {
	if field == nil {
		return goja.Null()
	}
	return engine.ToValue(engine.NewArrayBuffer(bytes.Clone(field)))
}

func fromScript(field any) []byte {
	switch field := field.(type) {
	case string:
		return append([]byte{}, field...)
	case goja.ArrayBuffer:
		return append([]byte{}, field.Bytes()...)
	}
	return nil
}

func write(topic string, key, value any, rest ...any) error {
	record := transform.Record{Key: fromScript(key), Value: fromScript(value)}
	for ; len(rest) > 1; rest = rest[2:] {
		header := transform.RecordHeader{Key: fromScript(rest[0]), Value: fromScript(rest[1])}
		record.Headers = append(record.Headers, header)
	}
	return output.Write(record, transform.ToTopic(topic))
}

func decode(buffer goja.ArrayBuffer) (string, error) {
	if !utf8.Valid(buffer.Bytes()) {
		return "", errors.New("the bytes are not UTF-8")
	}
	return string(buffer.Bytes()), nil
}

func printer(target io.Writer) func(...string) {
	return func(words ...string) { fmt.Fprintln(target, strings.Join(words, " ")) }
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func trackRejection(promise *goja.Promise, operation goja.PromiseRejectionOperation) {
	if operation == goja.PromiseRejectionReject {
		unhandled = append(unhandled, promise)
	} else {
		unhandled = slices.DeleteFunc(unhandled, func(other *goja.Promise) bool { return other == promise })
	}
}

// finish fails unless the script has done all its work, or a record would be lost in silence. There
// are no timers, so a promise that is pending by now stays so.
func finish(result goja.Value, err error) {
	check(err)
	if len(unhandled) > 0 {
		check(fmt.Errorf("uncaught in a promise: %v", unhandled[0].Result()))
	}
	if promise, isPromise := result.Export().(*goja.Promise); isPromise && promise.State() == goja.PromiseStatePending {
		check(errors.New("the script awaits a promise that never settles"))
	}
}

func main() {
	var callback goja.Callable
	variables := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	info, warn := printer(os.Stdout), printer(os.Stderr)
	check(engine.Set("console", map[string]any{"log": info, "info": info, "warn": warn, "error": warn}))
	check(engine.Set("process", map[string]any{"env": variables}))
	check(engine.Set("host", map[string]any{
		"listen": func(function goja.Value) { callback, _ = goja.AssertFunction(function) },
		"decode": decode,
		"write":  write,
	}))
	engine.SetPromiseRejectionTracker(trackRejection)
	finish(engine.RunScript("bundle.js", bundle))
	if callback == nil {
		check(errors.New("the script never calls onRecordWritten"))
	}
	transform.OnRecordWritten(func(event transform.WriteEvent, writer transform.RecordWriter) error {
		record := event.Record()
		output = writer
		fields := []goja.Value{toScript(record.Key), toScript(record.Value)}
		for _, header := range record.Headers {
			fields = append(fields, toScript(header.Key), toScript(header.Value))
		}
		finish(callback(goja.Undefined(), fields...))
		return nil
	})
}
