"""`opspec record`: run a program, note the calls that it makes, and write them as specs."""
