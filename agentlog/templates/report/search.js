// Searches the events that the page holds, and the page's own findings, rows and diffs.

const MOST_RESULTS = 200;
const SEARCHED = {
  findings: "Findings", calls: "Prompts and calls", grants: "Grants", secrets: "Secrets", hosts: "Hosts",
  changes: "Changes",
};
let events;

function resultRow({ seq, start, tag, words }) {
  const link = element("a", `#${seq}`, { href: `#event-${seq}` });
  const row = document.createElement("tr");
  row.insertCell().append(clock(start, 3));
  row.insertCell().append(link);
  row.append(element("td", tag, { className: "word" }), element("td", words, { className: "recorded" }));
  return row;
}

// Each click goes on to the section's next match.
function sectionLink(id, parts) {
  const link = element("a", `${SEARCHED[id]}: ${parts.length}`, { href: `#${id}` });
  let next = 0;
  link.addEventListener("click", (event) => {
    const part = parts[next++ % parts.length];
    if (part.tagName === "DETAILS") part.open = true;
    part.scrollIntoView();
    event.preventDefault();
  });
  return link;
}

// A path is shown from `~` in some places and in full in others.
function respelt(term) {
  const home = data.home?.toLowerCase().replace(/\/$/, "");
  if (!home) return term;
  return /^~(\/|$)/.test(term) ? home + term.slice(1) : term.replace(`${home}/`, "~/");
}

function search(typed) {
  const terms = typed.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (text) => terms.length > 0 && terms.every((term) => text.includes(term) || text.includes(respelt(term)));
  events ??= data.events
    .map(toItem)
    .map((item) => ({ item, text: `#${item.seq} ${item.tag} ${item.words}`.toLowerCase() }))
    .sort((one, other) => one.item.seq - other.item.seq);
  const found = events.filter(({ text }) => matches(text)).map(({ item }) => item);
  const cut = found.length > MOST_RESULTS ? `, of which these are the first ${MOST_RESULTS}` : "";
  find("#found").textContent = counted(found.length, "event") + cut;
  find("#results tbody").replaceChildren(...found.slice(0, MOST_RESULTS).map(resultRow));
  find("#results table").hidden = found.length === 0;

  const links = Object.keys(SEARCHED).flatMap((id) => {
    const parts = [...find(`#${id}`).querySelectorAll("details, .prompt, tbody tr")];
    const hits = parts.filter((it) => it.classList.toggle("found", matches(it.textContent.toLowerCase())));
    return hits.length ? [sectionLink(id, hits)] : [];
  });
  find("#elsewhere").replaceChildren(...links);
  find("#results").hidden = terms.length === 0;
  if (terms.length) scrollTo(0, 0);
}

find("#search").addEventListener("input", ({ target }) => search(target.value));
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.id === "search") return;
  find("#search").focus();
  event.preventDefault();
});

