"""The sensor, which lives in the application's own process.

On the application's threads, `hooks` note who called and what came back, and put that in the
`queue`. On the sensor's threads, the `worker` turns it into facts and `owners` reads each store.

pytest imports this package on every run, so it imports nothing.
"""
