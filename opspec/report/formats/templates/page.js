// Users' text enters the page only as text nodes. Only the cases on show become elements, so their number is no burden.
const PAGE = 200;
const find = (selector, within = document) => within.querySelector(selector);
const filters = find("#filters").elements;
const matrixRows = [...find("#matrix tbody").rows];
const dtypes = [...document.querySelectorAll("[data-dtype]")].map((cell) => cell.textContent);
const number = (n) => n.toLocaleString("en");
let matching = [];

const cases = find("#data").textContent.split("\n").filter(Boolean).map((line) => {
  const [brief, failure] = line.split("\t");
  const [row, status, ulps, id, dtype, variant, kind, message] = JSON.parse(brief);
  return { row, status, ulps, id, dtype, variant, kind, message, failure };
});
cases.sort((a, b) => !a.failure - !b.failure);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function heatMap({ heat, shape, output, wrong }) {
  const canvas = make("canvas", "");
  [canvas.width, canvas.height] = [heat[0].length / 2, heat.length];
  canvas.style.height = `${Math.min(160, Math.max(36, heat.length * 8))}px`;
  const pen = canvas.getContext("2d");
  pen.fillStyle = "#e5252f";
  heat.forEach((row, y) => row.match(/../g)?.forEach((hex, x) => {
    const percent = parseInt(hex, 16);
    pen.globalAlpha = percent && 0.3 + 0.007 * percent; // one wrong element in a block must still show
    pen.fillRect(x, y, 1, 1);
  }));
  const [rows, columns] = [shape.slice(0, -1).reduce((a, b) => a * b, 1), shape.at(-1) ?? 1];
  const axis = (way, size) => make("div", `axis ${way}`, ...(size > 1 ? ["0", number(size - 1)] : []).map((end) => make("span", "", end)));
  const caption = `Where: ${number(wrong)} of ${number(rows * columns)} wrong in ${output}, of shape [${shape.join(", ")}]`;
  canvas.setAttribute("aria-label", caption);
  const map = make("div", "heat", axis("down", rows), canvas, make("span", ""), axis("across", columns));
  return make("figure", "", make("figcaption", "", caption), map);
}

function histogram(all) {
  const filled = ([, count]) => count;
  const bins = all.slice(all.findIndex(filled), all.findLastIndex(filled) + 1);
  const most = Math.max(1, ...bins.map(([, count]) => count));
  const cells = bins.flatMap(([label, count]) => {
    const bar = make("div", "bar");
    bar.style.width = count ? `max(2px, ${(100 * count) / most}%)` : 0;
    return [make("span", "", label), bar, make("span", "", number(count))];
  });
  const caption = `How much: wrong elements by their error${bins[0]?.[0].endsWith("x") ? ", in times what is allowed" : ""}`;
  return make("figure", "", make("figcaption", "", caption), make("div", "histogram", ...cells));
}

function samples(rows) {
  const cells = (row, index) => row.map((cell) => make(index ? "td" : "th", "", cell));
  return make("div", "scrolls", make("table", "samples", ...rows.map((row, index) => make("tr", "", ...cells(row, index)))));
}

function rerun(command) {
  const [code, button] = [make("code", "", command), make("button", "", "Copy")];
  button.onclick = () => {
    getSelection().selectAllChildren(code);
    navigator.clipboard?.writeText(command).then(() => (button.textContent = "Copied"));
  };
  return make("div", "rerun", code, button);
}

function failure(json) {
  const data = JSON.parse(json);
  const lines = (className, text) => text.length && make("pre", className, text.join("\n"));
  const figures = [data.heat?.[0] && heatMap(data), data.histogram?.length && histogram(data.histogram)];
  return make(
    "div", "failure",
    lines("message", data.message),
    data.samples?.length && samples(data.samples),
    figures.some(Boolean) && make("div", "figures", ...figures),
    data.printed.length && make("p", "faint", "The kernel printed:"),
    lines("printed", data.printed),
    lines("extras", data.extras),
    rerun(data.rerun),
  );
}

function caseElement(item) {
  const line = make(
    item.failure ? "summary" : "div", "line",
    make("span", `chip ${item.status}`, WORDS[item.status]),
    make("code", "", item.id),
    make("span", "faint ulps", item.ulps && `${item.ulps} ulps`),
    make("span", "faint", item.kind && `${item.kind}: `, item.message),
  );
  const element = make(item.failure ? "details" : "div", "case", line);
  if (item.failure) line.addEventListener("click", () => element.append(failure(item.failure)), { once: true });
  return element;
}

function showMore() {
  const list = find("#list");
  list.append(...matching.slice(list.children.length, list.children.length + PAGE).map(caseElement));
  find("#more").hidden = list.children.length >= matching.length;
  find("#shown").textContent = `${number(matching.length)} of ${number(cases.length)}`;
}

function fillMatrix() {
  const tallies = matrixRows.map(() => new Map());
  for (const { row, dtype, status } of matching) {
    const tally = tallies[row].get(dtype) ?? {};
    tally[status] = (tally[status] ?? 0) + 1;
    tallies[row].set(dtype, tally);
  }
  matrixRows.forEach((row, index) => {
    row.hidden = !tallies[index].size;
    dtypes.forEach((dtype, column) => {
      const tally = tallies[index].get(dtype) ?? {};
      row.cells[column + 1].replaceChildren(...STATUSES.filter((status) => tally[status]).map((status) => {
        const chip = make("a", `chip ${status}`, `${tally[status]} ${WORDS[status]}`);
        chip.href = "#cases";
        chip.onclick = () => choose({ dtype, status }, index);
        return chip;
      }));
    });
  });
}

let onlyRow = null; // chosen by a click on the matrix
function choose(values, row = null) {
  for (const [name, value] of Object.entries(values)) filters[name].value = value;
  onlyRow = row;
  update();
}

function update() {
  const words = filters.text.value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = ["status", "dtype", "variant"].map((name) => [name, filters[name].value]).filter(([, value]) => value);
  matching = cases.filter((item) =>
    (onlyRow === null || item.row === onlyRow)
    && chosen.every(([name, value]) => item[name] === value)
    && words.every((word) => `${item.id} ${item.kind} ${item.message}`.toLowerCase().includes(word)));
  find("#list").replaceChildren();
  showMore();
  fillMatrix();
}

const present = (name) => new Set(cases.map((item) => item[name]));
const options = { status: STATUSES.filter((status) => present("status").has(status)), dtype: dtypes, variant: [...present("variant")].sort() };
for (const [name, values] of Object.entries(options)) filters[name].append(...values.map((value) => new Option(value, value)));
for (const script of document.querySelectorAll(".finding script")) script.replaceWith(failure(script.textContent));
const NONE = { text: "", status: "", dtype: "", variant: "" };
for (const chip of document.querySelectorAll("#totals a")) chip.onclick = () => choose({ ...NONE, status: chip.dataset.status });
find("#filters").oninput = () => choose({});
find("#filters").onreset = () => choose(NONE);
find("#filters").onsubmit = (event) => event.preventDefault();
find("#more").onclick = showMore;
update();
