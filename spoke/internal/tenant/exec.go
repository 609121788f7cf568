package tenant

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	protocols "k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
	streamspdy "k8s.io/streaming/pkg/httpstream/spdy"
)

// A container runtime closes its connection as soon as it has written the last of the output. A ping that reaches it after that
// resets the connection, and discards what a slow reader has not got yet. So where a user may read slowly, pings are only frequent
// enough for the runtime's idle timeout.
const (
	pingPeriod     = 5 * time.Second
	pipePingPeriod = 30 * time.Minute
)

// InputToFile is a shell command that writes its input to the file $1. It keeps its output open as descriptor 3: containerd ends a
// command's input as soon as its output is closed, and cat would then succeed with an empty or a short file.
const InputToFile = `cat 3>&1 > "$1"`

var errBroken = errors.New("the connection to the container broke before the command's exit code arrived, so its output may be incomplete")

// Exec runs a command. If that ends with a code other than zero, the error is an exec.CodeExitError.
func (t Tenants) Exec(ctx context.Context, in Container, command []string, streams remotecommand.StreamOptions) error {
	request := t.coreFor("").RESTClient().Post().Namespace(in.Namespace).Resource("pods").Name(in.Pod).SubResource("exec").VersionedParams(&corev1.PodExecOptions{
		Container: in.Name, Command: command, TTY: streams.Tty, Stdin: streams.Stdin != nil, Stdout: streams.Stdout != nil, Stderr: streams.Stderr != nil,
	}, scheme.ParameterCodec)
	config, period := rest.CopyConfig(t.Config), pingPeriod
	config.Impersonate = rest.ImpersonationConfig(t.identity(in.Tenant))
	if t.caller.Role != "" && !streams.Tty {
		period = pipePingPeriod
	}
	executor, err := newExecutor(config, request.URL(), period)
	if err != nil {
		return err
	}
	// The executor would log each stream that a caller has cut short. It returns the errors that matter.
	err = executor.StreamWithContext(logr.NewContext(ctx, logr.Discard()), streams)
	if errors.Is(err, errBroken) {
		return errBroken
	}
	return explain(err)
}

// newExecutor speaks SPDY, which goes through to the container runtime. The API server would translate a WebSocket to SPDY, and
// report success if that connection broke.
func newExecutor(config *rest.Config, address *url.URL, pingPeriod time.Duration) (remotecommand.Executor, error) {
	secure, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	upgrader, err := streamspdy.NewRoundTripperWithConfig(streamspdy.RoundTripperConfig{TLS: secure, Proxier: config.Proxy, PingPeriod: pingPeriod})
	if err != nil {
		return nil, err
	}
	transport, err := rest.HTTPWrappersForConfig(config, upgrader)
	if err != nil {
		return nil, err
	}
	// In this version of the protocol, even a command that succeeds ends with a status.
	return remotecommand.NewSPDYExecutorForProtocols(transport, spdy.NewUpgraderForStreaming(strictUpgrader{upgrader}), http.MethodPost, address, protocols.StreamProtocolV4Name)
}

// strictUpgrader makes a missing status an error. client-go takes it for an exit code of zero.
type strictUpgrader struct{ httpstream.UpgradeRoundTripper }

func (u strictUpgrader) NewConnection(response *http.Response) (httpstream.Connection, error) {
	conn, err := u.UpgradeRoundTripper.NewConnection(response)
	if err != nil {
		return nil, err
	}
	return strictConnection{conn}, nil
}

type strictConnection struct{ httpstream.Connection }

func (c strictConnection) CreateStream(headers http.Header) (httpstream.Stream, error) {
	stream, err := c.Connection.CreateStream(headers)
	if err != nil || headers.Get(corev1.StreamType) != corev1.StreamTypeError {
		return stream, err
	}
	return &statusStream{Stream: stream}, nil
}

type statusStream struct {
	httpstream.Stream
	begun bool
}

func (s *statusStream) Read(into []byte) (int, error) {
	n, err := s.Stream.Read(into)
	s.begun = s.begun || n > 0
	if errors.Is(err, io.EOF) && !s.begun {
		return 0, errBroken
	}
	return n, err
}
