// Leads to the place that the address names, whether by a click or by a link that was shared.

// The findings and calls that name an event are the way back from it.
function listNamers(seq) {
  const links = [...document.querySelectorAll(`details a[href="#event-${seq}"]`)];
  const ids = new Set(links.map((link) => link.closest("details").id));
  const back = [...ids].map((id) => element("a", id.replace("-", " ").replace(/-.*/, ""), { href: `#${id}` }));
  find("#named").replaceChildren(...(back.length ? ["Named in ", ...back] : []));
}

function follow() {
  const id = location.hash.slice(1);
  const seq = /^event-(\d+)$/.exec(id)?.[1];
  const place = seq ? markEvent(Number(seq)) && find("#timeline") : document.getElementById(id);
  find("#astray").hidden = Boolean(place) || !id;
  if (!place) return;
  if (seq) listNamers(seq);
  if (place.tagName === "DETAILS") place.open = true;
  // The keyboard goes on from here.
  const focused = place.querySelector(":scope > summary, :scope > canvas");
  (focused ?? Object.assign(place, { tabIndex: -1 })).focus({ preventScroll: true });
  place.scrollIntoView();
}

addEventListener("hashchange", follow);
document.addEventListener("click", ({ target }) => {
  if (target.closest("a")?.hash === location.hash) follow();
});
follow();
