// Package query lists and watches objects of any kind on many spokes at once, and prints them as kubectl would.
package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
)

const (
	// parallelLists keeps a large fleet within the gateway's limit on streams.
	parallelLists = 256
	// rewatchDelay is how soon a watch tries a cluster again.
	rewatchDelay = 2 * time.Second
	// batchTime is how long the answers wait for each other, so that the usual table is printed sorted and aligned.
	batchTime = 250 * time.Millisecond
)

// Query says what to ask each cluster.
type Query struct {
	Wanted []Wanted
	// Namespace is empty for all namespaces.
	Namespace                    string
	LabelSelector, FieldSelector string
	Watch                        bool
	// Tables asks for the server's columns, and not for whole objects.
	Tables bool
}

// Wanted is a kind as the user has typed it, such as deploy or all, and perhaps one object's name.
type Wanted struct {
	Kind, Name string
}

// ParseArguments reads KIND[,KIND]... [NAME]..., or KIND/NAME....
func ParseArguments(args []string) (wanted []Wanted, _ error) {
	errForm := errors.New("give a kind and perhaps names, as in `nave get pods` or `nave get deploy web`, or else only KIND/NAME")
	switch {
	case len(args) == 0:
		return nil, errForm
	case slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "/") }):
		for _, arg := range args {
			kind, name, _ := strings.Cut(arg, "/")
			if kind == "" || name == "" || strings.Contains(name, "/") {
				return nil, errForm
			}
			wanted = append(wanted, Wanted{Kind: kind, Name: name})
		}
		return wanted, nil
	}
	for kind := range strings.SplitSeq(args[0], ",") {
		if kind == "" || slices.Contains(args, "") {
			return nil, errForm
		}
		for _, name := range args[1:] {
			wanted = append(wanted, Wanted{Kind: kind, Name: name})
		}
		if len(args) == 1 {
			wanted = append(wanted, Wanted{Kind: kind})
		}
	}
	return wanted, nil
}

// Check finds the mistakes that every cluster would report.
func (q Query) Check() error {
	if _, err := labels.Parse(q.LabelSelector); err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	if _, err := fields.ParseSelector(q.FieldSelector); err != nil {
		return fmt.Errorf("--field-selector: %w", err)
	}
	return nil
}

// Answer is one page of a list, one change, or the reason why a cluster gives no more.
type Answer struct {
	Cluster string
	// Wanted has the arguments that mean this Kind. A cluster gives no answer for a kind that it does not serve.
	Wanted []Wanted
	Kind   *meta.RESTMapping
	// OneOfSeveral says that the query is for several kinds.
	OneOfSeveral bool
	// Table is set if the query asks for tables, and otherwise Objects.
	Table   *metav1.Table
	Objects []unstructured.Unstructured
	Err     error
}

// Len counts the answer's objects.
func (a Answer) Len() int {
	if a.Table != nil {
		return len(a.Table.Rows)
	}
	return len(a.Objects)
}

// Run asks all clusters at once, and passes on what has arrived after every batchTime, sorted by cluster. It returns when every
// cluster has answered or failed. A watch returns only when ctx ends or take fails.
func (q Query) Run(ctx context.Context, clusters []string, configOf func(cluster string) *rest.Config, take func([]Answer) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	answers, slots := make(chan Answer), make(chan struct{}, parallelLists)
	var askers sync.WaitGroup
	for _, cluster := range clusters {
		askers.Go(func() {
			a := &asker{Query: q, config: configOf(cluster), slots: slots, send: func(answer Answer) {
				answer.Cluster = cluster
				select {
				case answers <- answer:
				case <-ctx.Done():
				}
			}}
			a.run(ctx)
		})
	}
	go func() {
		askers.Wait()
		close(answers)
	}()
	for open := true; open; {
		var batch []Answer
		batch, open = nextBatch(ctx, answers)
		slices.SortStableFunc(batch, func(a, b Answer) int { return strings.Compare(a.Cluster, b.Cluster) })
		if err := take(batch); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func nextBatch(ctx context.Context, answers <-chan Answer) (batch []Answer, open bool) {
	var full <-chan time.Time
	for {
		select {
		case answer, open := <-answers:
			if !open {
				return batch, false
			}
			batch = append(batch, answer)
			if full == nil {
				full = time.After(batchTime)
			}
		case <-full:
			return batch, true
		case <-ctx.Done():
			return nil, false
		}
	}
}
