package tunnel_test

import (
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"nave.dev/nave/pkg/tunnel"
)

func TestASlowCallerHoldsUpItsOwnStreamAndNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		gateway, _ := tunnel.CallingEnd(near)
		agent, _ := tunnel.AnsweringEnd(far)
		defer gateway.Close()
		defer agent.Close()
		const size = 8 << 20
		flood := func(sent *atomic.Int64) *tunnel.Conn {
			opened, _ := gateway.Open()
			accepted, _ := agent.Accept()
			go func() {
				out := tunnel.NewConn(accepted).Writer(tunnel.Stdout)
				for range size >> 10 {
					n, _ := out.Write(make([]byte, 1<<10))
					sent.Add(int64(n))
				}
			}()
			return tunnel.NewConn(opened)
		}
		var stalled, flowing atomic.Int64
		flood(&stalled)
		reader := flood(&flowing)
		for received := 0; received < size; {
			frame, err := reader.Next()
			if err != nil {
				t.Fatal(err)
			}
			received += len(frame.Payload)
		}
		synctest.Wait()
		if sent := stalled.Load(); sent == 0 || sent > 256<<10 {
			t.Errorf("a stream that nobody reads has taken %d bytes", sent)
		}
	})
}
