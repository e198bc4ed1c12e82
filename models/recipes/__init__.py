"""Build scripts for the bundled files. They are not installed; ../README.md has the commands."""
