// Package version says which build of nave this is.
package version

// Version is set by the linker.
var Version = "dev"
