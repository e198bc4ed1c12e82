"""Build scripts for the bundled tagger. models/README.md has the command."""
