// What a script gets when it imports the SDK, whose package has only types. `host` comes from main.go.

class RecordData {
  constructor(buffer) {
    this.buffer = buffer;
  }
  array() {
    return new Uint8Array(this.buffer);
  }
  text() {
    return host.decode(this.buffer);
  }
  json() {
    return JSON.parse(this.text());
  }
}

const wrap = (buffer) => (buffer === null ? null : new RecordData(buffer));

function unwrap(data) {
  if (data === undefined || data === null) return null;
  if (typeof data === "string" || data instanceof ArrayBuffer) return data;
  if (data instanceof RecordData) return data.buffer;
  if (ArrayBuffer.isView(data))
    return data.buffer.slice(data.byteOffset, data.byteOffset + data.byteLength);
  throw new TypeError("a record holds only strings, bytes and null");
}

const writer = {
  write({ key, value, headers = [] }, { topic = "" } = {}) {
    const fields = [key, value];
    for (const header of headers) fields.push(header.key, header.value);
    host.write(topic, ...fields.map(unwrap));
  },
};

export function onRecordWritten(callback) {
  host.listen((key, value, ...rest) => {
    const headers = [];
    for (let at = 0; at < rest.length; at += 2) {
      headers.push({ key: wrap(rest[at]), value: wrap(rest[at + 1]) });
    }
    return callback({ record: { key: wrap(key), value: wrap(value), headers } }, writer);
  });
}
