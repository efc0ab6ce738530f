"""The command line. It calls the library and adds nothing."""
