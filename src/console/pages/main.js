// Chooses between signing in and the page that the address names.
import { keepToken, onTokenChange, patiently, request } from "./api.js";
import { address, alert, element, faint, fill, later } from "./dom.js";
import { groupsPage } from "./groups.js";
import { overviewPage } from "./overview.js";
import { schemasPage } from "./schemas.js";
import { securityPage } from "./security.js";
import { shadowsPage } from "./shadows.js";
import { brand, returnFromProvider, signInPage } from "./sign-in.js";
import { topicsPage } from "./topics.js";
import { transformsPage } from "./transforms.js";

// Each takes a signal that tells when it is left, and the rest of the address.
const PAGES = new Map([
  ["overview", ["Overview", overviewPage]],
  ["topics", ["Topics", topicsPage]],
  ["groups", ["Groups", groupsPage]],
  ["schemas", ["Schemas", schemasPage]],
  ["transforms", ["Transforms", transformsPage]],
  ["shadows", ["Shadow links", shadowsPage]],
  ["security", ["Users and ACLs", securityPage]],
]);

let session = null; // while a page is shown
let visit = new AbortController();

async function signOut() {
  try {
    await request("DELETE", "api/session");
    keepToken("none");
    start();
  } catch (error) {
    start(error.message);
  }
}

function navigation(current) {
  const links = [...PAGES].map(([name, [title]]) =>
    element("a", { href: address(name), "aria-current": name === current && "page" }, title),
  );
  const account = session.user && [session.user, element("button", { click: signOut }, "Sign out")];
  return element(
    "nav",
    {},
    brand(),
    links,
    element("footer", {}, faint(`Broker ${session.node_id}`), account),
  );
}

// A sign-in would otherwise suggest more protection than there is.
const openApiWarning = () =>
  session.asks_for_login &&
  session.is_admin_api_open &&
  element(
    "p.alert.banner",
    { role: "note" },
    "The admin API itself is open to all who reach this port. Set admin_api_require_auth.",
  );

function showPage() {
  if (!session) return;
  visit.abort();
  visit = new AbortController();
  const [given, ...rest] = location.hash.slice(2).split("/");
  const name = PAGES.has(given) ? given : "overview";
  const [title, page] = PAGES.get(name);
  const content = later(async () => page(visit.signal, ...rest.map(decodeURIComponent)));
  document.title = `${title} · weir`;
  fill(document.body, navigation(name), element("main", {}, openApiWarning(), content));
}

async function start(notice) {
  session = null;
  visit.abort();
  const { signal } = (visit = new AbortController());
  try {
    const found = await patiently(() => request("GET", "api/session"));
    if (signal.aborted) return;
    if (found.asks_for_login && !found.user)
      fill(
        document.body,
        signInPage(found, notice, () => start()),
      );
    else session = found;
    showPage();
  } catch (error) {
    if (!signal.aborted) fill(document.body, element("main", {}, alert(error.message)));
  }
}

addEventListener("hashchange", showPage);
addEventListener("signedout", () => session && start("Your sign-in has ended."));
onTokenChange(start);
returnFromProvider().then(
  () => start(),
  (error) => start(error.message),
);
