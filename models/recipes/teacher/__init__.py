"""The teacher: an ensemble of BERT models that labels open text for training the bundled model.

It is a build step and requires the `teacher` extra. models/README.md has the commands.
"""
