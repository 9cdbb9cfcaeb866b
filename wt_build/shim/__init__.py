"""The compiler stand-in. It runs on every call, so it imports only cheap standard modules."""
