package relay

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/tunnel"
	"nave.dev/nave/spoke/internal/pods"
	"nave.dev/nave/spoke/internal/tenant"
)

const (
	// maxFollowed bounds the containers that one call follows on one cluster.
	maxFollowed = 100
	// maxLine is where a longer line is broken.
	maxLine = 32 << 10
	// followInterval is how soon a followed log includes a container that has just started.
	followInterval = time.Second
	// openPatience is how long a kubelet may take to open a log.
	openPatience = 10 * time.Second
)

var errNodeSilent = errors.New("its node does not answer")

// source is one container's log.
type source struct {
	tenant.Container
	// label is the container's name, if its pod has several.
	label string
	// step is the step that a worker has run, which the pod's name does not show.
	step string
	node string
	// after is the time of the last line that was sent.
	after time.Time
	tail  *int64

	reading atomic.Bool
	// read is the state in which the container was last opened, and failure what the caller was last told.
	read    pods.Container
	failure string
}

// sources calls each with every container that has a log.
func (c *call) sources(ctx context.Context, each func(key string, s *source, state pods.Container)) {
	for _, pod := range c.pods(ctx) {
		for _, container := range pod.logged(c.Container) {
			if !container.Started || (c.Previous && container.Restarts == 0) {
				continue
			}
			s := &source{Container: pod.container(container.Name), node: pod.NodeName, after: c.After, tail: c.Tail}
			if pod.Run != "" && pod.Pool != "" {
				s.step = pod.Component
			}
			if container.Injected || len(pod.logged("")) > 1 {
				s.label = container.Name
			}
			if sent, resumed := c.Resume[tunnel.Line{Pod: s.Pod, Container: s.label}.Source()]; resumed {
				s.after = sent
			}
			each(fmt.Sprint(s.Container, pod.CreationTimestamp.Unix()), s, container)
		}
	}
}

func (c *call) logs(ctx context.Context) error {
	if !c.Follow {
		hung := map[string]bool{}
		c.sources(ctx, func(_ string, s *source, _ pods.Container) {
			if hung[s.node] {
				c.miss(s, errNodeSilent)
				return
			}
			hung[s.node] = errors.Is(c.read(ctx, s), errNodeSilent)
		})
		return ctx.Err()
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for known := map[string]*source{}; ; {
		present := map[string]*source{}
		c.sources(ctx, func(key string, s *source, state pods.Container) {
			fresh := known[key] == nil
			if !fresh {
				s = known[key]
			}
			// A log ends with its container, and also when the API server or the kubelet restarts.
			present[key] = s
			if len(present) <= maxFollowed && !s.reading.Load() && (fresh || state.Running || state != s.read) {
				s.read = state
				s.reading.Store(true)
				readers.Go(func() {
					defer s.reading.Store(false)
					_ = c.read(ctx, s)
				})
			}
		})
		// --tail does not apply to a container that starts later, since all its lines are new.
		known, c.Tail = present, nil
		if len(known) > maxFollowed {
			return fmt.Errorf("it has %d containers, and at most %d can be followed; narrow them with --component, --pod or -c", len(known), maxFollowed)
		}
		if !pace.Sleep(ctx, followInterval) {
			return ctx.Err()
		}
	}
}

// read sends one container's log, or the reason why it cannot be read.
func (c *call) read(ctx context.Context, s *source) error {
	options := corev1.PodLogOptions{Follow: c.Follow, Previous: c.Previous, Timestamps: true, TailLines: s.tail}
	if !s.after.IsZero() {
		options.SinceTime = &metav1.Time{Time: s.after}
	}
	reading, stop := context.WithCancel(ctx)
	defer stop()
	impatience := time.AfterFunc(openPatience, stop)
	log, err := c.Tenants.Logs(reading, s.Container, options)
	if err == nil {
		defer log.Close()
	}
	if !impatience.Stop() {
		err = errNodeSilent
	}
	if err == nil {
		err = s.lines(log, func(line tunnel.Line) error { return c.caller.Send(tunnel.Encode(tunnel.Logged, line)) })
	}
	if err != nil && ctx.Err() == nil {
		c.miss(s, err)
	}
	return err
}

// miss tells the caller of a log's failure, once.
func (c *call) miss(s *source, err error) {
	if err.Error() != s.failure {
		s.failure = err.Error()
		_ = c.caller.Send(tunnel.Encode(tunnel.Missed, tunnel.Gap{Cause: s.Pod + ": " + s.failure}))
	}
}

// lines parses a log that has timestamps. The API server rounds SinceTime down, so it may start with lines already sent.
func (s *source) lines(log io.Reader, send func(tunnel.Line) error) error {
	reader, sent := bufio.NewReaderSize(log, maxLine), s.after
	line := tunnel.Line{Pod: s.Pod, Container: s.label, Step: s.step}
	for continued := false; ; {
		data, more, err := reader.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line.Text = string(data)
		stamp, rest, _ := strings.Cut(line.Text, " ")
		if at, err := time.Parse(time.RFC3339Nano, stamp); err == nil && !continued {
			line.Time, line.Text = at, rest
		}
		continued = more
		if !line.Time.IsZero() && !line.Time.After(sent) {
			continue
		}
		if err := send(line); err != nil {
			return err
		}
		if line.Time.After(s.after) {
			s.after, s.tail = line.Time, nil
		}
	}
}
