"""The entry point of `python -m segmenter`, which is equivalent to the `hmmseg` command."""

from segmenter.cli import main

if __name__ == "__main__":
    main()
