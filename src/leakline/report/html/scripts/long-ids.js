// Shortens long ids by leaving out the parts in which the ids on the screen agree.

const [LONGEST_ID, LONGEST_ALONE] = [18, 48];
/** Ids are cut only between these: a run of up to 12 letters and digits, or another character. */
const ID_PART = /[\p{L}\p{M}\p{N}]{1,12}|./gsu;

/** Shortens the text of every `.identity` below `root`. Its title keeps the whole id. */
export function shortenIds(root) {
  const labels = [...root.querySelectorAll(".identity:not(.row)")];
  const long = labels.filter((label) => label.textContent.length > LONGEST_ID);
  for (const alike of Map.groupBy(long, (label) => label.matches(".session")).values()) {
    const texts = abbreviations([...new Set(alike.map((label) => label.textContent))]);
    for (const label of alike) label.textContent = texts.get(label.textContent);
  }
}

/** Ids that would come out the same stay whole. */
function abbreviations(ids) {
  const split = ids.map((id) => id.match(ID_PART));
  const room = ids.length > 1 ? LONGEST_ID : LONGEST_ALONE;
  const texts = split.map((parts) => abbreviation(parts, split, room));
  const isUnique = (text) => texts.indexOf(text) === texts.lastIndexOf(text);
  return new Map(ids.map((id, index) => [id, isUnique(texts[index]) ? texts[index] : id]));
}

/** Keeps each part at which the id first differs from another, then the parts around the last. */
function abbreviation(parts, others, room) {
  const forks = others.map((other) => parts.findIndex((part, at) => part !== other[at]));
  const last = Math.max(0, ...forks);
  const kept = new Set([last, ...forks.filter((at) => at >= 0)]);
  let length = [...kept].reduce((sum, at) => sum + parts[at].length, 0);
  for (const step of [1, -1]) {
    for (let at = last + step; at in parts; at += step) {
      if (!kept.has(at)) length += parts[at].length;
      if (length > room) break;
      kept.add(at);
    }
  }
  const isCut = (at) => at in parts && !kept.has(at);
  const shown = parts.map((part, at) => (!isCut(at) ? part : isCut(at - 1) ? "" : "…"));
  return shown.join("").replace(/\.?…\.?/gu, "…");
}
