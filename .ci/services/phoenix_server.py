"""`phoenix serve` without its gRPC port, which has no switch and listens on every interface.

Its one argument, the server's folder, is there for `running` in shared.sh to recognise.
"""

import sys
from contextlib import nullcontext

from phoenix.server import app
from phoenix.server.main import main

app.GrpcServer = lambda *_, **__: nullcontext()
sys.argv[1:] = ["serve"]
main()
