// Numbers and times for people. What is not known shows as a dash.

const isKnown = (number) => Number.isFinite(number);
const rounded = (number) => number.toLocaleString("en", { maximumSignificantDigits: 3 });

export const count = (number) => (isKnown(number) ? Math.round(number).toLocaleString("en") : "–");
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const byText = (textOf) => (a, b) =>
  textOf(a).localeCompare(textOf(b), "en", { numeric: true });

export function size(bytes) {
  if (!isKnown(bytes)) return "–";
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), units.length - 1);
  return `${rounded(bytes / 1000 ** power)} ${units[power]}`;
}

export function duration(ms) {
  if (!isKnown(ms)) return "–";
  return ms < 1000 ? `${rounded(ms)} ms` : `${rounded(ms / 1000)} s`;
}

export function instant(ms) {
  const date = new Date(ms);
  return ms < 0 || Number.isNaN(date.getTime())
    ? "–"
    : date.toISOString().replace("T", " ").replace("Z", "");
}

// Breaks JSON into lines without parsing it, which would round long integers.
export function indented(json) {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(Math.max(depth, 0), 32))}`;
  return json.replace(/"(?:[^"\\]|\\.)*"?|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/gs, (token) => {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if (token === "{" || token === "[" || token === ",") return token + newLine();
    if (token === "}" || token === "]") return newLine() + token;
    return token === ":" ? ": " : token.trim();
  });
}
