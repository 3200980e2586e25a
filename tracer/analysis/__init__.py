"""Pure functions on a Trace. Nothing here runs a program or imports a backend."""
