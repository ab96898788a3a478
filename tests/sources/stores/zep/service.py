"""A stand-in for Zep cloud, with the routes and fields that its SDK declares."""

import json
from itertools import count

import httpx

KEY = "correct-horse"


class Service:
    """Each episode gives one fact. A list has one item a page."""

    def __init__(self):
        self.users, self.threads, self.stored = {}, {}, {"episodes": [], "edges": [], "nodes": []}
        self.filters = True
        self.requests = []
        self.interruptions = []
        """Responses to give, or errors to raise, before anything else."""
        self._numbers = count()

    def __call__(self, request):
        self.requests.append(request)
        if self.interruptions:
            if isinstance(interruption := self.interruptions.pop(0), Exception):
                raise interruption
            return interruption
        if request.headers["Authorization"] != f"Api-Key {KEY}":
            return httpx.Response(401, json={"message": request.headers["Authorization"]})
        route = request.url.path.removeprefix("/api/v4/").split("/")
        body = json.loads(request.content or "{}")
        return httpx.Response(200, json=self._answer(route, body, request.url.params))

    def _answer(self, route, body, params):
        match route:
            case ["users"] | ["users", "lookup"]:
                id_ = body["user_id"]
                user = {"uuid": f"u-{id_}", "user_id": id_, "graph_uuid": f"g-{id_}"}
                self.users[user["uuid"]] = user
                return user
            case ["threads"]:
                user = self.users[body["user_uuid"]]
                uuid = f"t-{next(self._numbers)}"
                self.threads[uuid] = user["graph_uuid"]
                return {"uuid": uuid, "user_uuid": user["uuid"], "graph_uuid": user["graph_uuid"]}
            case ["threads", thread, "messages"]:
                graph = self.threads[thread]
                return {"messages": [self._add(graph, m["content"]) for m in body["messages"]]}
            case ["threads", thread, "context"]:
                facts = self._visible(self.threads[thread], "edges")
                return {"context": "\n".join(f"- {edge['fact']}" for edge in facts)}
            case ["graphs", graph, "episodes"]:
                return {"episode": self._add(graph, body["data"])}
            case ["graphs", graph, "search", kind]:
                words = body["query"].split()
                items = self._visible(graph, kind)
                return {"items": [i for i in items if any(word in str(i) for word in words)]}
            case ["graphs", graph, kind, "list"]:
                at, items = int(params.get("cursor", 0)), self._visible(graph, kind)
                more = {"next_cursor": str(at + 1)} if items[at + 1 :] else {}
                return {"items": items[at : at + 1], **more}
        raise AssertionError(f"no route {route}")

    def _add(self, graph, text):
        number = next(self._numbers)
        episode = {"uuid": f"e-{number}", "graph_uuid": graph, "content": text}
        edge = {"uuid": f"f-{number}", "graph_uuid": graph, "episode_uuids": [episode["uuid"]]}
        self.stored["episodes"].append(episode)
        self.stored["edges"].append(edge | {"fact": f"Mentioned {text.split()[-1]}"})
        return episode

    def _visible(self, graph, kind):
        graph = self.users[graph]["graph_uuid"] if graph in self.users else graph
        return [i for i in self.stored[kind] if i["graph_uuid"] == graph or not self.filters]
