package localweb

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// byStranger reports whether a request is known to come from another user of the machine. Only Linux reveals that. Root does
// not count: it can read this process anyway, and it relays the connections of a browser outside a virtual machine.
func byStranger(r *http.Request) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return true
	}
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		if sockets, err := os.ReadFile(path); err == nil && heldByAnother(string(sockets), peer, os.Geteuid()) {
			return true
		}
	}
	return false
}

// heldByAnother reports whether a table from /proc/net has a socket at an IPv4 address that belongs to neither user nor root.
func heldByAnother(sockets string, at netip.AddrPort, user int) bool {
	const localColumn, userColumn = 1, 7
	// The table for IPv6 has the same text at the end of a mapped address.
	address := fmt.Sprintf("%08X:%04X", binary.NativeEndian.Uint32(at.Addr().Unmap().AsSlice()), at.Port())
	for line := range strings.Lines(sockets) {
		columns := strings.Fields(line)
		if len(columns) > userColumn && strings.HasSuffix(columns[localColumn], address) &&
			columns[userColumn] != "0" && columns[userColumn] != strconv.Itoa(user) {
			return true
		}
	}
	return false
}
