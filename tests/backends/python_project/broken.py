raise ImportError("no such toolchain")
