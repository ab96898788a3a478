// Addresses such as #/findings/ID and #/findings?signal=drift. They hold all that a view shows.

export function address(section, id = null, query = {}) {
  const path = id === null ? section : `${section}/${encodeURIComponent(id.toWellFormed())}`;
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `#/${path}?${new URLSearchParams(given)}` : `#/${path}`;
}

export function currentRoute() {
  const [, section, id, query] = location.hash.match(/^#?\/?([^/?]*)(?:\/([^?]*))?\??(.*)$/);
  return {
    section,
    id: id ? decoded(id) : null,
    query: Object.fromEntries(new URLSearchParams(query)),
  };
}

/** The current address with some of its query changed. */
export function amended(changes) {
  const { section, id, query } = currentRoute();
  return address(section, id, { ...query, ...changes });
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // A link that was cut short in the middle of an escape.
  }
}

/** The page of a list that the address names under `key`. */
export function pageNumber(key = "page") {
  return Math.min(1e9, Math.max(1, Number.parseInt(currentRoute().query[key]) || 1));
}
