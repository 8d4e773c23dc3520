"""The `demarcate` command. Each command imports the library on use, so that help is quick."""
