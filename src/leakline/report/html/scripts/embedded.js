// Answers the views from the data in a report's file, as views.py does on a server.
// Ids are users' text, so they are keys of Maps, never of objects.

import { instant } from "./format.js";

const INVISIBLE = /[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]/g;

export class EmbeddedReport {
  #views;

  constructor(data) {
    const aliases = new Map(Object.entries(data.aliases));
    const traces = new Map(Object.entries(data.traces));
    const incidents = new Map(data.incidents.map((pair) => [pair[0].id, pair]));
    const principals = new Map(data.principals.map((pair) => [pair[0].principal.id, pair]));
    const entries = data.findings.map(([view, isLeak]) => ({ ...view, isLeak }));
    const namesOf = (id) => (id === null ? [] : [id, ...(aliases.get(id) ?? [])]);
    function resolve(name) {
      if (principals.has(name)) return name;
      const composed = name.normalize("NFC");
      return [...aliases].find(([, others]) => others.includes(composed))?.[0] ?? composed;
    }
    this.#views = {
      summary: () => data.summary,
      charts: () => data.charts,
      incidents(query) {
        const all = data.incidents.map(([incident]) => incident);
        const isListed = ({ findings }) => (findings === 0) === (query.list === "closed");
        return pageOf(all.filter(isListed), query);
      },
      incident: ({ id }) => incidents.get(id)?.[0],
      incident_csv: ({ id }) => incidents.get(id)?.[1],
      findings(query) {
        const principal = query.principal && resolve(query.principal);
        return findingsAnswer(selectEntries(entries, { ...query, principal }, namesOf), query);
      },
      finding: ({ id }) => entries.find(({ finding }) => finding.id === id),
      trace: ({ id }) => traces.get(id),
      principals(query) {
        const part = searchForm(query.q ?? "").trim();
        const isFound = ({ id }) => searchForm(namesOf(id).join("\n")).includes(part);
        return pageOf(data.principals.map(([view]) => view.principal).filter(isFound), query);
      },
      principal: ({ id }) => principals.get(resolve(id))?.[0],
      principal_csv: ({ id }) => principals.get(id)?.[1],
    };
  }

  async ask(view, query = {}) {
    return this.#views[view](query) ?? null;
  }
}

function searchForm(text) {
  const visible = text.replace(INVISIBLE, "").normalize("NFKC");
  return visible.toUpperCase().toLowerCase().replaceAll("ς", "σ");
}

function pageOf(items, { page = 1, size = 25 }, toRow = (item) => item) {
  const number = Math.max(1, Math.min(page, Math.ceil(items.length / size)));
  const shown = items.slice((number - 1) * size, number * size);
  return { items: shown.map(toRow), total: items.length, number, size };
}

const isRanged = ({ since, before }) => since != null || before != null;

function exposuresInRange({ exposures }, query) {
  if (!isRanged(query)) return exposures;
  const [since, before] = [query.since ?? -Infinity, query.before ?? Infinity];
  return exposures.filter(({ time }) => time && instant(time) >= since && instant(time) < before);
}

function selectEntries(entries, query, namesOf) {
  const part = searchForm(query.q ?? "").trim();
  function searchText({ finding, incident }) {
    const names = [finding.owner, finding.exposed_to].flatMap(namesOf);
    const places = finding.exposures.flatMap((p) => [p.trace_id, p.session_id, p.item_id]);
    const parts = [finding.id, incident?.id, finding.message, ...names, ...places];
    return searchForm(parts.filter(Boolean).join("\n"));
  }
  const tests = [
    query.principal && (({ finding: f }) => [f.owner, f.exposed_to].includes(query.principal)),
    query.owner && (({ finding }) => finding.owner === query.owner),
    query.reader && (({ finding }) => finding.exposed_to === query.reader),
    query.incident && (({ incident }) => incident?.id === query.incident),
    query.signal && (({ finding }) => finding.signals.includes(query.signal)),
    query.severity && (({ finding }) => finding.severity === query.severity),
    query.crossing != null && (({ crosses }) => crosses === query.crossing),
    isRanged(query) && (({ finding }) => exposuresInRange(finding, query).length > 0),
    part && ((entry) => (entry.searchText ??= searchText(entry)).includes(part)),
  ].filter(Boolean);
  return entries.filter((entry) => tests.every((test) => test(entry)));
}

function findingsAnswer(selected, query) {
  const listed = selected.filter(({ list, isLeak }) =>
    query.list === "leaks" ? isLeak : [list, "all"].includes(query.list),
  );
  const lists = [...Map.groupBy(selected, ({ list }) => list)];
  return {
    page: pageOf(listed, query, (entry) => embeddedRow(entry, query)),
    exposures: listed.reduce(
      (sum, entry) => sum + exposuresInRange(entry.finding, query).length,
      0,
    ),
    lists: Object.fromEntries(lists.map(([name, members]) => [name, members.length])),
  };
}

function embeddedRow({ finding, incident }, query) {
  const exposures = exposuresInRange(finding, query);
  const times = exposures.map(({ time }) => time).filter(Boolean);
  times.sort((a, b) => instant(a) - instant(b));
  return {
    ...finding,
    status: finding.decision?.status,
    incident,
    exposures: exposures.length,
    first_seen: times.at(0),
    last_seen: times.at(-1),
  };
}
