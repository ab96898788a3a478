"""The sensor, which lives in the application's own process.

On the application's threads, `hooks` note who called and what came back, and put that in the
`event_queue`. The `worker` thread translates each event and gives it to one of the `sinks`: a
server, a child process that keeps the state, or a monitor in this process. `owners` reads each
store on a thread of its own.

pytest imports this package on every run, so it imports nothing.
"""
