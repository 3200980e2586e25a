import sys

from tracer.running.process import prefer_standard_library

if __name__ == "__main__":
    prefer_standard_library()
    from tracer.cli import main

    sys.exit(main())
