"""The compiled modules: one subpackage for each instruction set."""
