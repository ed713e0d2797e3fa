import { admin, checked, each, kafka, segment } from "./api.js";
import {
  action,
  badge,
  card,
  choice,
  element,
  field,
  filtered,
  heading,
  later,
  table,
} from "./dom.js";
import { byText } from "./format.js";

const ANY = 1;
const ALLOW = 3;
const RESOURCES = {
  2: "topic",
  3: "group",
  4: "cluster",
  5: "transactional id",
  100: "subject",
  101: "registry",
  102: "transform",
};
const FIXED_NAMES = { cluster: "kafka-cluster", registry: "registry" };
const PATTERNS = { 3: "literal", 4: "prefixed" };
const OPERATIONS = {
  2: "all",
  3: "read",
  4: "write",
  5: "create",
  6: "delete",
  7: "alter",
  8: "describe",
  9: "cluster action",
  10: "describe configs",
  11: "alter configs",
  12: "idempotent write",
};

const passwordFields = () => [
  field("Password", "password", { required: true, type: "password", autocomplete: "new-password" }),
  choice("Mechanism", "algorithm", ["SCRAM-SHA-256", "SCRAM-SHA-512"]),
];

async function users() {
  const cellsOf = (username) => {
    const path = `v1/security/users/${segment(username)}`;
    const change = (values) => admin(path, "PUT", { username, ...values });
    const remove = () => admin(path, "DELETE");
    const buttons = [
      action("Set password", `Set the password of ${username}`, passwordFields, change),
      " ",
      action("Delete", `Delete the user ${username}`, () => ["Its ACLs stay."], remove),
    ];
    return [username, buttons];
  };
  const fields = () => [field("Name", "username", { required: true }), passwordFields()];
  const create = action("Create user", "Create a user", fields, (values) =>
    admin("v1/security/users", "POST", values),
  );
  return [
    table(["User", "#"], await admin("v1/security/users"), cellsOf),
    element("div", {}, create),
  ];
}

async function roles() {
  const listed = (await admin("v1/security/roles")).roles;
  const found = await each(listed, ({ name }) => admin(`v1/security/roles/${segment(name)}`));
  const membersOf = (role) =>
    role.members.map((member) => `${member.principal_type}:${member.name}`).join(", ");
  return table(["Role", "Members"], found, (role) => [role.name, membersOf(role)]);
}

function filterFor(acl) {
  return {
    resource_type_filter: acl.resource_type,
    resource_name_filter: acl.resource_name ?? null,
    pattern_type_filter: acl.pattern_type ?? ANY,
    principal_filter: acl.principal ?? null,
    host_filter: acl.host ?? null,
    operation: acl.operation ?? ANY,
    permission_type: acl.permission_type ?? ANY,
  };
}

function aclCreation() {
  const fields = () => [
    field("Principal", "principal", {
      required: true,
      placeholder: "User:ada, Group:team or RedpandaRole:readers",
    }),
    element(
      "div.row",
      {},
      choice("Permission", "permission", [
        [ALLOW, "allow"],
        [2, "deny"],
      ]),
      choice("Operation", "operation", Object.entries(OPERATIONS)),
    ),
    element(
      "div.row",
      {},
      choice("Resource", "resource", Object.entries(RESOURCES)),
      choice("Pattern", "pattern", Object.entries(PATTERNS)),
    ),
    field("Name", "name", { placeholder: "* for all; none for the cluster and the registry" }),
    field("Host", "host", { required: true, value: "*" }),
  ];
  return action("Create ACL", "Create an ACL", fields, async (values) => {
    const creation = {
      resource_type: Number(values.resource),
      resource_name: FIXED_NAMES[RESOURCES[values.resource]] ?? values.name,
      resource_pattern_type: Number(values.pattern),
      principal: values.principal.trim(),
      host: values.host.trim(),
      operation: Number(values.operation),
      permission_type: Number(values.permission),
    };
    checked((await kafka("CreateAcls", { creations: [creation] })).results[0]);
  });
}

function aclCells(acl) {
  const [operation, resource] = [
    OPERATIONS[acl.operation] ?? acl.operation,
    RESOURCES[acl.resource_type] ?? acl.resource_type,
  ];
  const isAllowed = acl.permission_type === ALLOW;
  const summary = `${acl.principal} ${isAllowed ? "may" : "may not"} ${operation} the ${resource} ${acl.resource_name}.`;
  const remove = async () =>
    checked(
      (await kafka("DeleteAcls", { filters: [filterFor(acl)] })).filter_results[0],
    ).matching_acls.map(checked);
  return [
    acl.principal,
    isAllowed ? badge("allow", "good") : badge("deny", "bad"),
    operation,
    resource,
    acl.resource_name,
    PATTERNS[acl.pattern_type],
    acl.host,
    action("Delete", "Delete this ACL", () => [summary], remove),
  ];
}

async function acls() {
  // A filter for any type passes over those that Kafka's clients do not know.
  const types = [
    ANY,
    ...Object.keys(RESOURCES)
      .map(Number)
      .filter((type) => type >= 100),
  ];
  const replies = await each(types, (resource_type) =>
    kafka("DescribeAcls", filterFor({ resource_type })),
  );
  const all = replies
    .flatMap((reply) => checked(reply).resources)
    .flatMap((resource) => resource.acls.map((acl) => ({ ...resource, ...acl })));
  const textOf = (acl) => `${acl.principal} ${acl.resource_name}`;
  const titles = [
    "Principal",
    "Permission",
    "Operation",
    "Resource",
    "Name",
    "Pattern",
    "Host",
    "#",
  ];
  return [
    filtered(all.sort(byText(textOf)), textOf, (some) => table(titles, some, aclCells)),
    element("div", {}, aclCreation()),
  ];
}

export function securityPage() {
  return [
    heading("Users and ACLs"),
    element("div.row.wide", {}, card("Users", later(users)), card("Roles", later(roles))),
    card("ACLs", later(acls)),
  ];
}
