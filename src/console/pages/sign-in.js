import { keepToken, request } from "./api.js";
import { alert, element, faint, field, form } from "./dom.js";

const FLOW = "weir-console-flow";
const redirect_uri = location.origin + location.pathname;

export const brand = () =>
  element("div.brand", {}, element("img", { src: "icon.svg", alt: "" }), "weir");

async function withPassword({ user, password }) {
  const bytes = new TextEncoder().encode(`${user}:${password}`);
  const Authorization = `Basic ${btoa(String.fromCharCode(...bytes))}`;
  keepToken((await request("POST", "api/session", {}, { Authorization })).token);
}

async function leaveForProvider() {
  const { url, state, verifier } = await request("POST", "api/oidc/begin", { redirect_uri });
  sessionStorage.setItem(FLOW, JSON.stringify({ state, verifier, page: location.hash }));
  location.assign(url);
}

// Does nothing unless the provider has just sent the browser back.
export async function returnFromProvider() {
  const query = new URLSearchParams(location.search);
  if (!query.has("code") && !query.has("error")) return;
  const flow = JSON.parse(sessionStorage.getItem(FLOW));
  sessionStorage.removeItem(FLOW);
  history.replaceState(null, "", location.pathname + (flow?.page ?? ""));
  if (!flow || flow.state !== query.get("state"))
    throw new Error("This sign-in was not begun here. Try again.");
  if (query.has("error")) throw new Error(`The identity provider refused: ${query.get("error")}`);
  const finish = { redirect_uri, code: query.get("code"), verifier: flow.verifier };
  keepToken((await request("POST", "api/oidc/finish", finish)).token);
}

export function signInPage(session, notice, onSignedIn) {
  const fields = [
    field("User", "user", { required: true, autocomplete: "username", autofocus: true }),
    field("Password", "password", {
      required: true,
      type: "password",
      autocomplete: "current-password",
    }),
  ];
  return element(
    "div.card.stack.sign-in",
    {},
    brand(),
    notice ? alert(notice) : null,
    session.offers_password &&
      form("form.stack", fields, "Sign in", (values) => withPassword(values).then(onSignedIn)),
    session.offers_oidc && form("form.stack", [], "Use single sign-on", leaveForProvider),
    !session.offers_password &&
      !session.offers_oidc &&
      faint("Set weir_console_oidc_client_id, or add BASIC to http_authentication."),
  );
}
