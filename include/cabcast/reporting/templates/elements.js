const byId = (id) => document.getElementById(id);

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

function makeRow([name, ...values], tag = "td") {
  const heading = Object.assign(make("th", String(name).length > 16 ? "who" : "", name), { scope: tag === "td" ? "row" : "col" });
  return make("tr", "", heading, ...values.map((value) => make(tag, "number", value)));
}
