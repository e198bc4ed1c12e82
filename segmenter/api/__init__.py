"""The public `Segmenter` class, and the engine that assembles the decoder and the features."""
