"""``python -m gbald``, the same as the ``gbald`` command."""

from gbald.cli import main

if __name__ == "__main__":
    main()
