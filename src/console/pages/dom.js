// Builds the page. Strings only ever become text nodes, so nothing that a user wrote is markup.

export function element(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(key, value);
    else if (value !== false && value !== undefined)
      node.setAttribute(key, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat(Infinity).filter((child) => (child ?? false) !== false);
export const fill = (node, ...children) => node.replaceChildren(...present(children));

export const address = (...path) => `#/${path.map(encodeURIComponent).join("/")}`;
export const link = (text, ...path) => element("a", { href: address(...path) }, text);
export const faint = (text) => element("span.faint", {}, text);
export const badge = (text, mood) => element(mood ? `span.badge.${mood}` : "span.badge", {}, text);
export const alert = (message) => element("p.alert", { role: "alert" }, message);
export const heading = (title, ...rest) => element("div.bar", {}, element("h1", {}, title), rest);
export const card = (title, ...rest) =>
  element(
    "section.card",
    { "aria-label": title || undefined },
    title ? element("h2", {}, title) : null,
    rest,
  );
export const tile = (title, value) =>
  element("section.card", { "aria-label": title }, faint(title), element("div.figure", {}, value));

export function tabs(names, current, ...path) {
  const links = names.map((name) =>
    element(
      "a",
      {
        href: address(...path, name.toLowerCase()),
        "aria-current": name.toLowerCase() === current && "page",
      },
      name,
    ),
  );
  return element("div.tabs", {}, links);
}

// Shows what `make` comes to, or its failure, while the rest of the page goes on.
export function later(make) {
  const node = element("div.stack", { "aria-busy": "true" }, faint("Loading…"));
  make()
    .catch((error) => alert(error.message))
    .then((content) => {
      node.removeAttribute("aria-busy");
      fill(node, content);
    });
  return node;
}

const ROWS_AT_ONCE = 200;

const kindOf = (tag, title) => (title.startsWith("#") ? `${tag}.number` : tag);
export const tableRow = (titles, cells) =>
  element(
    "tr",
    {},
    cells.map((cell, place) => element(kindOf("td", titles[place]), {}, cell)),
  );

// A title that begins with # is that of numbers. `cellsOf` runs only for rows that are shown.
export function table(titles, items, cellsOf, whenEmpty = "None.") {
  if (items.length === 0) return faint(whenEmpty);
  const rowOf = (item) => tableRow(titles, cellsOf(item));
  const head = titles.map((title) => element(kindOf("th", title), {}, title.replace("#", "")));
  const body = element("tbody");
  const more = element("button", { click: showMore });
  function showMore() {
    body.append(...items.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE).map(rowOf));
    more.hidden = body.rows.length === items.length;
    more.textContent = `Show more of ${items.length}`;
  }
  showMore();
  return element(
    "div",
    {},
    element("table", {}, element("thead", {}, element("tr", {}, head)), body),
    more,
  );
}

// A search box above what `show` makes of the items whose name has its text.
export function filtered(items, nameOf, show) {
  const shown = element("div", {}, show(items));
  const narrow = ({ target }) =>
    fill(
      shown,
      show(items.filter((item) => nameOf(item).toLowerCase().includes(target.value.toLowerCase()))),
    );
  const box = element("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
    input: narrow,
  });
  return element("div.stack", {}, box, shown);
}

export function field(title, name, attributes = {}, tag = "input") {
  return element(
    "label",
    {},
    element("span", {}, title),
    element(tag, { name, "aria-label": title, ...attributes }),
  );
}

// An option is a text, or a value and its text.
export function choice(title, name, options, attributes = {}) {
  const label = field(title, name, attributes, "select");
  for (const option of options) {
    const [value, text] = Array.isArray(option) ? option : [option, option];
    label.lastChild.append(element("option", { value }, text));
  }
  return label;
}

// After a failure it shows the cause, and keeps what was typed.
export function form(tag, fields, verb, act, ...otherButtons) {
  const button = element("button", { type: "submit" }, verb);
  const trouble = alert("");
  trouble.hidden = true;
  async function submit(event) {
    event.preventDefault();
    button.disabled = trouble.hidden = true;
    try {
      await act(Object.fromEntries(new FormData(event.target)));
    } catch (error) {
      trouble.textContent = error.message;
      trouble.hidden = false;
    }
    button.disabled = false;
  }
  return element(tag, { submit }, fields, element("div.bar", {}, button, otherButtons), trouble);
}

export const refresh = () => dispatchEvent(new Event("hashchange"));

// A button that opens a dialog. Once `act` has succeeded, it closes and `after` gets the result.
export function action(verb, title, makeFields, act, after = refresh) {
  function open() {
    const dialog = element("dialog", { "aria-label": title, close: () => dialog.remove() });
    const cancel = element("button", { type: "button", click: () => dialog.close() }, "Cancel");
    const finish = async (values) => {
      const result = await act(values);
      dialog.close();
      after(result);
    };
    dialog.append(element("h2", {}, title), form("form.stack", makeFields(), verb, finish, cancel));
    document.body.append(dialog);
    dialog.showModal();
  }
  return element("button", { click: open }, verb);
}
