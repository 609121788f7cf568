package havoc

import (
	"bufio"
	"context"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
)

// maxScrapes is far more than it takes for scrapes to fill a heap twice.
const maxScrapes = 2000

// Usage is what a process holds.
type Usage struct {
	// Life counts the starts of the process, so only Usages of the same Life can be compared.
	Life       int
	Goroutines int
	// Heap is in bytes, and leaves garbage out.
	Heap int
}

func (u Usage) String() string {
	return fmt.Sprintf("%d goroutines and %.1f MiB", u.Goroutines, float64(u.Heap)/(1<<20))
}

// Measure reads the process's metrics. The live heap is known as of the last collection only, and an idle process
// seldom has one, so it scrapes until the garbage of that has caused some. Pools keep theirs through two.
func (p *Process) Measure(ctx context.Context) (Usage, error) {
	const collections = 4
	p.mu.Lock()
	address, least := p.metrics, Usage{Life: p.starts, Goroutines: math.MaxInt, Heap: math.MaxInt}
	p.mu.Unlock()
	first := -1
	for range maxScrapes {
		values, err := scrape(ctx, address, "go_goroutines", "go_gc_heap_live_bytes", "go_gc_cycles_total_gc_cycles_total")
		if err != nil {
			return Usage{}, fmt.Errorf("measure %s: %w", p, err)
		}
		goroutines, heap, cycles := values[0], values[1], values[2]
		if first < 0 {
			first = cycles
		}
		least.Goroutines = min(least.Goroutines, goroutines)
		if cycles > first {
			least.Heap = min(least.Heap, heap)
		}
		if cycles >= first+collections {
			return least, nil
		}
	}
	return Usage{}, fmt.Errorf("%s did not collect garbage during %d scrapes", p, maxScrapes)
}

func scrape(ctx context.Context, address string, metrics ...string) ([]int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	// A connection that stayed open would count among the goroutines.
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	found := map[string]string{}
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		name, value, _ := strings.Cut(lines.Text(), " ")
		found[name] = value
	}
	values := make([]int, len(metrics))
	for i, name := range metrics {
		value, err := strconv.ParseFloat(found[name], 64)
		if err != nil {
			return nil, fmt.Errorf("read the metric %s: %w", name, err)
		}
		values[i] = int(value)
	}
	return values, nil
}
