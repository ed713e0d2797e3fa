import { registry, segment } from "./api.js";
import { badge, card, element, filtered, heading, link, table, tabs } from "./dom.js";
import { indented } from "./format.js";

async function subjectPage(subject, version = "latest") {
  const path = `subjects/${segment(subject)}/versions`;
  const [versions, found, config] = await Promise.all([
    registry(path),
    registry(`${path}/${segment(version)}`),
    registry(`config/${segment(subject)}?defaultToGlobal=true`).catch(() => null),
  ]);
  const type = found.schemaType ?? "AVRO";
  const cellsOf = (each) => [
    each.name,
    link(each.subject, "schemas", each.subject, each.version),
    each.version,
  ];
  return [
    heading(
      subject,
      badge(type),
      badge(`id ${found.id}`),
      config && badge(config.compatibilityLevel),
    ),
    tabs(versions.map(String), String(found.version), "schemas", subject),
    card(
      `Version ${found.version}`,
      element("pre", {}, type === "PROTOBUF" ? found.schema : indented(found.schema)),
    ),
    found.references?.length > 0 &&
      card("References", table(["Name", "Subject", "#Version"], found.references, cellsOf)),
  ];
}

export async function schemasPage(_, subject, version) {
  if (subject) return subjectPage(subject, version);
  const show = (some) =>
    table(["Subject"], some, (name) => [link(name, "schemas", name)], "No subjects.");
  return [heading("Schemas"), card("", filtered(await registry("subjects"), String, show))];
}
