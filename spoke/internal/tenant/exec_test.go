package tenant

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	protocols "k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// playRuntime plays a container runtime, which prints a word and ends with a status, or with none.
func playRuntime(status string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, err := httpstream.Handshake(r, w, []string{protocols.StreamProtocolV4Name}); err != nil {
			return
		}
		opened := make(chan httpstream.Stream, 2)
		conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
			go func() {
				<-replied
				opened <- stream
			}()
			return nil
		})
		defer conn.Close()
		for _, stream := range []httpstream.Stream{<-opened, <-opened} {
			if words := map[string]string{corev1.StreamTypeStdout: "hello", corev1.StreamTypeError: status}[stream.Headers().Get(corev1.StreamType)]; words != "" {
				_, _ = io.WriteString(stream, words)
			}
			_ = stream.Close()
		}
		<-conn.CloseChan()
	}
}

func TestACommandWhoseStatusNeverArrivesHasNotSucceeded(t *testing.T) {
	for status, want := range map[string]error{`{"status":"Success"}`: nil, "": errBroken} {
		server := httptest.NewServer(playRuntime(status))
		var out strings.Builder
		err := Tenants{Config: &rest.Config{Host: server.URL}, HTTP: server.Client()}.
			Exec(t.Context(), Container{Namespace: "shop", Pod: "web"}, []string{"cat"}, remotecommand.StreamOptions{Stdout: &out})
		server.Close()
		if !errors.Is(err, want) || out.String() != "hello" {
			t.Errorf("with the status %q: got %q and %v", status, &out, err)
		}
	}
}
