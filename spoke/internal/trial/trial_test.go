package trial

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
)

func TestThreeBreachesFailATrialAndOnlyAWholeSoakOfValuesPassesIt(t *testing.T) {
	// One reading a second: . within bounds, ^ above, v below, n NaN, 0 no data, x no answer, m NaN beside a value above.
	readings := map[rune]reading{
		'.': {values: []float64{0, 1}}, '^': {values: []float64{0, math.Inf(1)}}, 'v': {values: []float64{-1}}, 'n': {values: []float64{0, math.NaN()}},
		'0': {}, 'x': {problem: "has no answer"}, 'm': {values: []float64{math.NaN(), 2}},
	}
	for history, want := range map[string]string{
		"....":       "Running ",
		".....":      "Passed ",
		".^^.^^.":    "Passed ",
		".....^":     "Running the check c is +Inf, above its max of 1",
		"^^v":        "Failed the check c is -1, below its min of 0",
		"^0^xm":      "Failed the check c is 2, above its max of 1",
		"0000000":    "Running the check c has no data",
		"nnnnnnn":    "Running the check c is NaN",
		".....x":     "Running the check c has no answer",
		"..xx.":      "Passed ",
		"..x0n....":  "Running ",
		"..x0n.....": "Passed ",
	} {
		count := newTally(v1alpha1.Trial{Soak: metav1.Duration{Duration: 4 * time.Second}, Checks: []v1alpha1.Check{{Name: "c", Min: new(0.0), Max: new(1.0)}}})
		var verdict v1alpha1.TrialStatus
		for i, symbol := range history {
			verdict = count.add([]reading{readings[symbol]}, time.Unix(int64(i), 0))
		}
		if got := string(verdict.Phase) + " " + verdict.Message; got != want {
			t.Errorf("%s: want %q, got %q", history, want, got)
		}
	}
}

func TestAnAnswerIsAValueOrAProblemThatQuotesNoPasswordAndNoLabel(t *testing.T) {
	answers := map[string]struct {
		code       int
		body, want string
	}{
		"scalar": {200, `{"status":"success","data":{"resultType":"scalar","result":[1,"2"]}}`, "{[2] }"},
		"vector": {200, `{"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":[1,"0.5"]}]}}`, "{[0.5] }"},
		"syntax": {400, `{"status":"error","errorType":"bad_data","error":"parse error"}`, "{[] is refused by Prometheus: parse error}"},
		"labels": {422, `{"status":"error","errorType":"execution","error":"duplicate {namespace=other}"}`, "{[] cannot be evaluated by Prometheus}"},
		"login":  {200, `<html>`, "{[] has no answer from Prometheus}"},
		"huge":   {200, strings.Repeat(" ", maxAnswer+1), "{[] returns over 1 MiB; aggregate it, as with sum or max}"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch _, password, _ := request.BasicAuth(); {
		case request.Method != http.MethodGet:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case password != "hunter2" || request.URL.Query().Get("namespace") != "shop":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			answer := answers[request.FormValue("query")]
			w.WriteHeader(answer.code)
			fmt.Fprint(w, answer.body)
		}
	}))
	defer server.Close()
	prometheus := Prometheus("http://nave:hunter2@" + server.Listener.Addr().String() + "?namespace={namespace}")
	if err := prometheus.Check(); err != nil {
		t.Fatal(err)
	}
	for query, answer := range answers {
		if got := fmt.Sprint(prometheus.read(t.Context(), "shop", query)); got != answer.want {
			t.Errorf("%s: want %s, got %s", query, answer.want, got)
		}
	}
	if got := Prometheus("").read(t.Context(), "shop", "up"); !strings.Contains(got.problem, "--prometheus-url") {
		t.Errorf("without a URL, got %v", got)
	}
	if err := Prometheus("nave:hunter2@prometheus:9090").Check(); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("without a scheme, got %v", err)
	}
}
