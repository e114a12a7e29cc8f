// What the report's scripts share. Recorded text is only ever set as text.

const data = JSON.parse(document.getElementById("data").textContent);
const find = (selector) => document.querySelector(selector);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// Times are milliseconds since the session began. What never ended has no end.
const toItem = ([seq, start, end, tag, words, note]) => ({ seq, start, end, tag, words, note });

function clock(at, decimals) {
  const text = new Date(data.started + at).toISOString();
  const day = data.length > 43_200_000 ? text.slice(5, 10) + " " : "";
  return day + text.slice(11, decimals ? 20 + decimals : 19);
}

function element(name, text, properties = {}) {
  return Object.assign(document.createElement(name), { textContent: text }, properties);
}

// Paper cannot be clicked open.
let closed = [];
addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll("details:not([open])")];
  closed.forEach((details) => (details.open = true));
});
addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)));

document.body.classList.add("ready");

