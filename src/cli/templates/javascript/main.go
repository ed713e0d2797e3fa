// Runs the bundled script in an interpreter. Between the two, a record is a list of fields: its
// key, its value, and a key and a value for each header.
package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/dop251/goja"
)

//go:embed bundle.js
var bundle string

var engine = goja.New()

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
	record := Record{Key: fromScript(key), Value: fromScript(value)}
	for ; len(rest) > 1; rest = rest[2:] {
		record.Headers = append(record.Headers, Header{fromScript(rest[0]), fromScript(rest[1])})
	}
	return Write(record, topic)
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
		"decode": func(buffer goja.ArrayBuffer) string { return string(buffer.Bytes()) },
		"write":  write,
	}))
	_, err := engine.RunScript("bundle.js", bundle)
	check(err)
	if callback == nil {
		check(fmt.Errorf("the script never calls onRecordWritten"))
	}
	Run(func(record Record) error {
		fields := []goja.Value{toScript(record.Key), toScript(record.Value)}
		for _, header := range record.Headers {
			fields = append(fields, toScript(header.Key), toScript(header.Value))
		}
		_, err := callback(goja.Undefined(), fields...)
		check(err)
		return nil
	})
}
