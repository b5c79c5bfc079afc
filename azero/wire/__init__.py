"""The model server's protocol, and a client that needs only ZeroMQ and Protobuf.

After a change to `v1.proto`: protoc --python_out=. --pyi_out=. azero/wire/v1.proto
"""

VERSION = 1
PORT = 5555
TOKEN_VARIABLE = "AZERO_TOKEN"

# For one request:
MAX_MESSAGE_BYTES = 2**18
MAX_POSITIONS = 256
MAX_MOVES = 4000  # over all of its positions
