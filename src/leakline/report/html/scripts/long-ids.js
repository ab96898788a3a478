// Shortens long ids by leaving out parts in which the ids on the screen agree.

const [LONGEST_ID, CONTEXT, ENDS] = [22, 2, 4];

/** Shortens the text of every `.identity` below `root`. Its title keeps the whole id. */
export function shortenIds(root) {
  const labels = [...root.querySelectorAll(".identity")];
  const ids = [...new Set(labels.map((label) => label.textContent))].map((id) => [...id]);
  const shortened = Map.groupBy(ids, (id) => abbreviation(id, ids));
  const unique = [...shortened].filter(([, alike]) => alike.length === 1);
  const texts = new Map(unique.map(([text, [id]]) => [id.join(""), text]));
  for (const label of labels) label.textContent = texts.get(label.textContent) ?? label.textContent;
}

/** Keeps both ends and each place at which `id` parts from another, then whatever else fits. */
function abbreviation(id, ids) {
  if (id.length <= LONGEST_ID) return id.join("");
  const kept = new Set();
  const keep = (from, to) => {
    for (let at = Math.max(0, from); at < Math.min(id.length, to); at++) kept.add(at);
  };
  keep(0, ENDS);
  keep(id.length - ENDS, id.length);
  const forks = ids.map((other) => id.findIndex((character, at) => character !== other[at]));
  for (const at of forks) if (at >= 0) keep(at - CONTEXT, at + CONTEXT + 1);
  const last = Math.max(0, ...forks);
  for (let reach = 1; kept.size < LONGEST_ID - 2; reach++) keep(last - reach, last + reach);
  const isShown = (at) => kept.has(at) || (kept.has(at - 1) && kept.has(at + 1));
  return id.map((character, at) => (isShown(at) ? character : isShown(at - 1) ? "…" : "")).join("");
}
