package trial

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/pkg/text"
)

const (
	queryTimeout = 10 * time.Second
	// maxAnswer is room for thousands of series. A check should return few.
	maxAnswer = 1 << 20
	// placeholder lets the spoke's owner tell a proxy whose query it is.
	placeholder = "{namespace}"
)

// Prometheus is the value of --prometheus-url. It may hold a password, so no message quotes it.
type Prometheus string

// Check fails unless there is no URL, or a usable one.
func (p Prometheus) Check() error {
	if parsed, err := p.of("default"); p != "" && (err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https")) {
		return errors.New("must be a URL such as http://prometheus.monitoring:9090")
	}
	return nil
}

func (p Prometheus) of(namespace string) (*url.URL, error) {
	return url.Parse(strings.ReplaceAll(string(p), placeholder, namespace))
}

// read puts an instant query for a resource of a namespace.
func (p Prometheus) read(ctx context.Context, namespace, query string) reading {
	if p == "" {
		return reading{problem: "cannot run, since the cluster's agent has no --prometheus-url"}
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	answer, err := p.query(ctx, namespace, query)
	refusal, refused := errors.AsType[*promv1.Error](err)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case refused && refusal.Type == promv1.ErrBadData:
		return reading{problem: "is refused by Prometheus: " + text.OneLine(refusal.Msg)}
	case refused && refusal.Type == promv1.ErrExec:
		// Such a message quotes the labels of series, which may be another tenant's.
		return reading{problem: "cannot be evaluated by Prometheus"}
	case tooLarge:
		return reading{problem: "returns over 1 MiB; aggregate it, as with sum or max"}
	case err != nil:
		log.FromContext(ctx).V(1).Info("Prometheus did not answer", "cause", withoutURL(err).Error())
		return reading{problem: "has no answer from Prometheus"}
	}
	var r reading
	switch answer := answer.(type) {
	case *model.Scalar:
		r.values = []float64{float64(answer.Value)}
	case model.Vector:
		for _, sample := range answer {
			if sample.Histogram != nil {
				return reading{problem: "returns a histogram; make a number of it, as with histogram_quantile"}
			}
			r.values = append(r.values, float64(sample.Value))
		}
	default:
		r.problem = "returns a range of values; make one of it, as with rate or max_over_time"
	}
	return r
}

func withoutURL(err error) error {
	if failed, is := errors.AsType[*url.Error](err); is {
		return failed.Err
	}
	return err
}

func (p Prometheus) query(ctx context.Context, namespace, query string) (model.Value, error) {
	address, err := p.of(namespace)
	if err != nil {
		return nil, err
	}
	client, err := api.NewClient(api.Config{Address: address.String(), RoundTripper: transport{parameters: address.Query()}})
	if err != nil {
		return nil, err
	}
	answer, _, err := promv1.NewAPI(client).Query(ctx, query, time.Time{})
	return answer, err
}

// transport bounds the answer, and keeps the parameters of the owner's URL, which the client drops if it falls back to GET.
type transport struct {
	parameters url.Values
}

// RoundTrip implements http.RoundTripper.
func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	parameters := request.URL.Query()
	maps.Copy(parameters, t.parameters)
	request.URL.RawQuery = parameters.Encode()
	response, err := api.DefaultRoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
	}
	return response, err
}
