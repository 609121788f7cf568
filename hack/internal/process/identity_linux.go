package process

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// Positions in /proc/PID/stat, counted from the field after the command's name.
const (
	statState     = 0
	statThreads   = 17
	statStartTime = 19
)

// birthOf tells apart the processes that have ever had this pid. It is empty when none has it now.
func birthOf(pid int) string {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return ""
	}
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= statStartTime {
		return ""
	}
	// A zombie keeps its ports open until its last thread has ended.
	if fields[statState] == "Z" && fields[statThreads] == "1" {
		return ""
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(boot)) + "/" + fields[statStartTime]
}

// attributes give a process its own session, out of reach of the terminal's Ctrl-C and hang-up.
func attributes(dieWithParent bool) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: true}
	if dieWithParent {
		attr.Pdeathsig = syscall.SIGKILL
	}
	return attr
}
