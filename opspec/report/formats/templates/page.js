// The view is a function of the URL's fragment. Only the cases on show become elements, so their number is no burden.
const PAGE = 200;
const FIELDS = ["row", "status", "severity", "baseline", "id", "dtype", "variant", "kind", "message", "cause", "example", "remarks", "command"];
const SELECTS = ["severity", "baseline", "status", "kernel", "dtype", "variant"];
const FILTERS = ["q", ...SELECTS, "cause", "remark"];
const find = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const [form, list, causes, matrixRows] = [find("#filters"), find("#list"), all(".cause"), all("#matrix tbody tr")];
const dtypes = all("[data-dtype]").map((cell) => cell.textContent);
const kernels = matrixRows.map((row) => row.cells[0].textContent);
const views = all("nav a").map((tab) => tab.dataset.view);
const firstView = causes.length ? "causes" : "kernels";
let state = {};
let matching = [];

const cases = find("#data").textContent.split("\n").filter(Boolean).map((line) => {
  const cut = line.indexOf("\t");
  const item = { detail: line.slice(cut + 1) };
  JSON.parse(line.slice(0, cut)).forEach((value, index) => (item[FIELDS[index]] = value));
  item.kernel = kernels[item.row];
  return item;
});
const rank = (item) => item.cause ?? causes.length + 1 + Object.keys(WORDS).indexOf(item.status);
const SEVERITIES = ["high", "medium", "low"];
cases.sort((a, b) => rank(a) - rank(b) || SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));

function address(changes) {
  return `#${new URLSearchParams(Object.entries({ ...state, ...changes }).filter(([, value]) => value))}`;
}

function link(className, words, changes) {
  return Object.assign(make("a", className, words), { href: address({ open: "", ...changes }) });
}

// Typing and opening are not steps that the Back button should go through.
function remember(changes) {
  history.replaceState(null, "", address(changes));
  Object.assign(state, changes);
}

function matches() {
  const words = (state.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = [...SELECTS, "cause"].filter((name) => state[name]);
  const textOf = (item) => (item.text ??= `${item.id} ${item.kernel} ${item.kind} ${item.message}`.toLowerCase());
  return cases.filter((item) =>
    chosen.every((name) => String(item[name]) === state[name])
    && (!state.remark || item.remarks.includes(state.remark))
    && words.every((word) => textOf(item).includes(word)));
}

function fillCause(element) {
  if (element.filled) return;
  element.filled = true;
  const examples = cases.filter((item) => item.example && item.cause === Number(element.dataset.cause));
  const place = find(".example", element);
  const item = examples.find((each) => each.id === place.dataset.id);
  if (item) place.append(make("h3", "", "For example ", make("code", "", item.id)), caseBody(item));
  find(".members", element)?.append(...examples.map((each) => caseElement(each, each.kernel)));
  const hint = find(".hint code", element);
  hint?.parentNode.append(copyable(hint, "line for the spec"));
}

const draw = {
  causes() {
    const found = new Set(matching.map((item) => item.cause));
    const shown = causes.filter((element) => !(element.hidden = !found.has(Number(element.dataset.cause))));
    for (const element of causes) {
      // A lone cause has nothing to be compared with, so it starts open.
      element.open = state.open ? element.dataset.cause === state.open : shown.length === 1;
      if (element.open && !element.hidden) fillCause(element);
    }
    return `${number(shown.length)} of ${number(causes.length)} causes`;
  },

  kernels() {
    const tallies = matrixRows.map(() => new Map());
    for (const { row, dtype, status } of matching) {
      const key = `${status} ${dtype}`;
      tallies[row].set(key, (tallies[row].get(key) ?? 0) + 1);
    }
    matrixRows.forEach((row, index) => {
      const kernel = kernels[index];
      if ((row.hidden = !tallies[index].size)) return;
      const failed = [...tallies[index].keys()].some((key) => /^(fail|error|xpass) /.test(key));
      row.cells[0].replaceChildren(link("", kernel, { view: failed ? "causes" : "cases", kernel }));
      dtypes.forEach((dtype, column) => row.cells[column + 1].replaceChildren(...Object.keys(WORDS).flatMap((status) => {
        const count = tallies[index].get(`${status} ${dtype}`);
        return count ? link(`chip ${status}`, `${number(count)} ${WORDS[status]}`, { view: "cases", kernel, dtype, status }) : [];
      })));
    });
    return `${number(matrixRows.filter((row) => !row.hidden).length)} of ${number(kernels.length)} kernels`;
  },

  cases() {
    // The case that the URL names may lie past the first page; it goes first then.
    const at = state.open ? matching.findIndex((item) => item.id === state.open) : -1;
    if (at >= PAGE) matching.unshift(...matching.splice(at, 1));
    list.replaceChildren();
    showMore();
    return `${number(matching.length)} of ${number(cases.length)} cases`;
  },
};

function showMore() {
  const elements = matching.slice(list.children.length, list.children.length + PAGE).map((item) => {
    const element = caseElement(item);
    element.dataset.id = item.id;
    if ((element.open = item.id === state.open)) element.fill();
    return element;
  });
  list.append(...elements);
  find("#more").hidden = list.children.length >= matching.length;
  return elements[0];
}

function update() {
  const view = views.includes(state.view) ? state.view : firstView;
  for (const tab of all("nav a")) {
    tab.href = address({ view: tab.dataset.view, open: "" });
    tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
    find(`#${tab.dataset.view}`).hidden = tab.dataset.view !== view;
  }
  if ((form.hidden = !draw[view])) return view;
  matching = matches();
  const cause = causes.find((element) => element.dataset.cause === state.cause);
  const remark = all("[data-remark]").find((row) => row.dataset.remark === state.remark);
  const within = [cause && find(".what", cause), remark?.cells[1]].filter(Boolean).map((each) => `, with: ${each.textContent}`);
  find("#shown").textContent = `${draw[view]()}${within.join("")}`;
  find("#clear").hidden = !FILTERS.some((name) => state[name]);
  find("#clear").href = `#view=${view}`;
  return view;
}

function arrive(event) {
  state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  for (const name of ["q", ...SELECTS]) form.elements[name].value = state[name] ?? "";
  const section = find(`#${update()}`);
  const opened = state.open && find("details[open] > summary", section);
  if (opened) {
    opened.focus({ preventScroll: true });
    opened.scrollIntoView();
  } else if (event && !document.activeElement.closest("nav, select")) {
    // The link that was followed may be hidden now, and the keyboard must not lose its place.
    find("h2", section).focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

const ORDERS = { severity: SEVERITIES, baseline: ["new", "worse", "known", "fixed"], status: Object.keys(WORDS), kernel: kernels, dtype: dtypes };
for (const name of SELECTS) {
  const present = new Set(cases.map((item) => item[name]));
  const values = (ORDERS[name] ?? [...present].sort()).filter((value) => present.has(value));
  form.elements[name].append(...values.map((value) => new Option(value, value)));
  form.elements[name].hidden = !values.length;
  form.elements[name].onchange = (event) => (location.hash = address({ [name]: event.target.value, open: "" }));
}
form.elements.q.oninput = (event) => {
  remember({ q: event.target.value, open: "" });
  update();
};
form.onsubmit = (event) => event.preventDefault();
find("main").addEventListener("click", ({ target }) => {
  const element = target.closest("summary")?.parentNode;
  const key = element?.dataset.cause ?? element?.dataset.id;
  if (element?.dataset.cause) fillCause(element);
  if (key && (!element.open || key === state.open)) remember({ open: element.open ? "" : key });
});
// The browser's own search opens a cause without a click.
for (const element of causes) element.ontoggle = () => element.open && !element.hidden && fillCause(element);
find("#more").onclick = () => find("summary", showMore()).focus();
find("nav").hidden = false;
addEventListener("hashchange", arrive);
arrive();
