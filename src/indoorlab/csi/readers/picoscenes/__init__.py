"""The PicoScenes reader: the layout of its frames, and the decoding of their CSI."""
