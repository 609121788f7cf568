package names

// Version is set by the linker.
var Version = "dev"
