package tunnel_test

import (
	"bytes"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"nave.dev/nave/pkg/tunnel"
)

func TestASlowCallerHoldsUpItsOwnStreamAndNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		gateway, _ := tunnel.GatewayEnd(near)
		agent, _ := tunnel.AgentEnd(far)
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

func TestAFrameOverTheLimitIsRefusedUnread(t *testing.T) {
	near, far := net.Pipe()
	defer near.Close()
	go func() { _, _ = far.Write(append([]byte{byte(tunnel.Stdin)}, bytes.Repeat([]byte{0xff}, 4)...)) }()
	if _, err := tunnel.NewConn(near).Receive(0); err == nil {
		t.Error("it was taken")
	}
}

func TestATokenIsSentInTheClearOnLoopbackOnly(t *testing.T) {
	for address, safe := range map[string]bool{
		"https://nave.example.com/prefix": true, "http://127.0.0.1:8082": true, "http://[::1]": true, "http://localhost": true,
		"http://nave.example.com": false, "http://127.0.0.1.example.com": false, "nave.example.com": false, "https://a:b@nave.example.com": false, "": false,
	} {
		if err := tunnel.CheckURL(address); (err == nil) != safe {
			t.Errorf("%q: got %v", address, err)
		}
	}
}
