package process

import (
	"os"
	"strings"
)

const tailLines = 10

// OpenLog opens a log file for appending, and creates it if need be.
func OpenLog(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
}

// Tail returns the last lines of a log file, indented for quoting in an error.
func Tail(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return Quote(err.Error())
	}
	return Quote(string(data))
}

// Quote returns the last lines of a program's output, indented for quoting in an error.
func Quote(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return "    " + strings.Join(lines[max(0, len(lines)-tailLines):], "\n    ")
}
