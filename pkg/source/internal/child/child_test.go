package child

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
)

var hoard [][]byte

func attempt(job string) string {
	verb, object, _ := strings.Cut(job, " ")
	var err error
	switch verb {
	case "read":
		_, err = os.ReadFile(object)
	case "dial":
		_, err = net.Dial("tcp", object) //nolint:noctx // It is on loopback.
	case "run":
		err = exec.Command(object, "-test.list=^$").Run() //nolint:noctx // It ends at once.
	case "env":
		return os.Getenv(object)
	case "loop":
		for start := time.Now(); time.Since(start) < time.Minute; {
			runtime.KeepAlive(start)
		}
	case "hoard":
		for range 100 {
			hoard = append(hoard, make([]byte, 16<<20))
		}
	case "print":
		return strings.Repeat("x", 2<<20)
	}
	return fmt.Sprint(err == nil)
}

func program(name string, sealed bool) Program[struct{}, string, string] {
	return Program[struct{}, string, string]{
		Name: name, Sealed: sealed, Limits: Limits{Processor: time.Second, Patience: 2 * time.Minute, Memory: 512 << 20, Output: 1 << 20},
		Start: func(struct{}) func(string) string { return attempt },
	}
}

var open, sealed = program("open", false), program("sealed", true)

func TestMain(m *testing.M) {
	open.ServeIfAsked()
	sealed.ServeIfAsked()
	m.Run()
}

func TestASealedChildReachesNoFileNoSocketNoProgramAndNoEnvironment(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	self, _ := os.Executable()
	t.Setenv("HUBS_OWN", "true")
	for _, p := range []Program[struct{}, string, string]{open, sealed} {
		session := p.Open(struct{}{})
		defer session.Close()
		for _, job := range []string{"read " + self, "dial " + listener.Addr().String(), "run " + self, "env HUBS_OWN"} {
			if got, err := session.Do(t.Context(), job); err != nil || (got == "true") == p.Sealed {
				t.Errorf("the %s child, asked to %s: got %q, %v", p.Name, job, got, err)
			}
		}
	}
}

func TestAJobOverALimitIsStoppedAndTheNextOneRuns(t *testing.T) {
	session := sealed.Open(struct{}{})
	defer session.Close()
	limits := map[string]string{"loop": "computed for over 1s", "print": "over the limit of 1 MiB"}
	if limitsMemory {
		limits["hoard"] = "over 512 MiB of memory"
	}
	for job, want := range limits {
		_, err := session.Do(t.Context(), job)
		if limit, _ := errors.AsType[LimitError](err); !strings.Contains(string(limit), want) {
			t.Errorf("%s: want %q, got %v", job, want, err)
		}
		if got, err := session.Do(t.Context(), "nothing"); got != "true" {
			t.Errorf("after %s: got %q, %v", job, got, err)
		}
	}
}

func TestAFaultOfTheCollectorCountsAsTheMemoryLimitAndNoOtherFaultDoes(t *testing.T) {
	for lastWords, want := range map[string]string{
		"SIGSEGV: segmentation violation\n\ngoroutine 0 [idle]:\nruntime.(*spanQueue).tryDrain()":    "over 512 MiB of memory",
		"SIGSEGV: segmentation violation\n\ngoroutine 0 [idle]:\nruntime.memmove()":                  "ended early",
		"panic: runtime error: invalid memory address\n[signal SIGSEGV]\nruntime.(*spanQueue).put()": "crashed the library",
	} {
		ended := process{Cmd: new(exec.Cmd), allowance: &io.LimitedReader{N: 1}, lastWords: head(lastWords)}
		if err := ended.causeOfEnd(sealed.Limits, false); !strings.Contains(err.Error(), want) {
			t.Errorf("after %q: want %q, got %v", lastWords, want, err)
		}
	}
}
