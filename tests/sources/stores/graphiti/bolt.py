"""A stand-in for Neo4j that speaks Bolt 5.4 to the real driver. It runs no Cypher."""

import socketserver
import struct

from neo4j._codec.packstream import Structure
from neo4j._codec.packstream.v1 import Packer, Unpacker

HELLO, LOGON, BEGIN, RUN, PULL, GOODBYE = b"\x01", b"\x6a", b"\x11", b"\x10", b"\x3f", b"\x02"
SUCCESS, RECORD, FAILURE = b"\x70", b"\x71", b"\x7f"
MARCH_FIRST = Structure(b"I", 1_772_323_200, 0, 0)


class BoltServer(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, password, answer):
        """`answer` gives the records for a query and its parameters."""
        super().__init__(("127.0.0.1", 0), Connection)
        self.password, self.answer = password, answer
        self.transactions = []


class Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.rfile.read(20)
        self.wfile.write(bytes([0, 0, 4, 5]))
        records = []
        while (message := self.receive()) is not None and message.tag != GOODBYE:
            metadata = {}
            if message.tag == HELLO:
                metadata = {"server": "Neo4j/5.26.0", "connection_id": "bolt-1"}
            elif message.tag == LOGON and message[0].get("credentials") != self.server.password:
                self.send(FAILURE, {"code": "Neo.ClientError.Security.Unauthorized", "message": ""})
                return
            elif message.tag == BEGIN:
                self.server.transactions.append(message[0])
            elif message.tag == RUN:
                records = self.server.answer(message[0], message[1])
                metadata = {"fields": list(records[0]) if records else []}
            elif message.tag == PULL:
                for record in records:
                    self.send(RECORD, list(record.values()))
            self.send(SUCCESS, metadata)

    def receive(self):
        data = b""
        while size := int.from_bytes(self.rfile.read(2)):
            data += self.rfile.read(size)
        if not data:
            return None
        buffer = Unpacker.new_unpackable_buffer()
        buffer.data, buffer.used = bytearray(data), len(data)
        return Unpacker(buffer).unpack()

    def send(self, tag, *fields):
        buffer = Packer.new_packable_buffer()
        Packer(buffer).pack_struct(tag, fields)
        self.wfile.write(struct.pack(">H", len(buffer.data)) + buffer.data + bytes(2))
