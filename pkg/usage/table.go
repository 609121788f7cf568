package usage

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"nave.dev/nave/api/v1alpha1"
)

// The keys of the rows that do not stand for one cluster, namespace or label value.
const (
	OtherClusters = "(other clusters)"
	ClusterScoped = "(cluster-scoped)"
	Unlabelled    = "(none)"
)

// Entry is what one resource has reserved on one cluster, without what it shares. So no two entries count the same object.
type Entry struct {
	Resource v1alpha1.ResourceID
	// Cluster is OtherClusters for the sum of the clusters that a status has no room to list.
	Cluster string
	Amounts v1alpha1.Amounts
	Stale   bool
}

// EntriesOf breaks a resource's usage down by the clusters that its status lists.
func EntriesOf(id v1alpha1.ResourceID, total *v1alpha1.UsageStatus, clusters []v1alpha1.ClusterStatus) (entries []Entry) {
	rest := Own(total)
	for _, cluster := range clusters {
		if own := Own(cluster.Usage); !Empty(own) {
			entries, rest = append(entries, Entry{Resource: id, Cluster: cluster.Name, Amounts: own, Stale: cluster.Usage.Stale}), less(rest, own)
		}
	}
	if !Empty(rest) {
		entries = append(entries, Entry{Resource: id, Cluster: OtherClusters, Amounts: rest, Stale: total.Stale})
	}
	return entries
}

// Labels are what a grouping by label looks at: first the resource's, then its namespace's, then its cluster's.
type Labels struct {
	Resources  map[v1alpha1.ResourceID]map[string]string
	Namespaces map[string]map[string]string
	Clusters   map[string]map[string]string
}

// Grouping says what the rows of a table stand for.
type Grouping string

// The groupings, besides label=KEY.
const (
	ByResource  Grouping = "resource"
	ByCluster   Grouping = "cluster"
	ByNamespace Grouping = "namespace"
)

// ParseGrouping reads resource, cluster, namespace or label=KEY.
func ParseGrouping(text string) (Grouping, error) {
	by := Grouping(text)
	if key, isLabel := by.Label(); isLabel {
		if problems := validation.IsQualifiedName(key); len(problems) > 0 {
			return "", fmt.Errorf("%q is no label's key: %s", key, problems[0])
		}
	} else if by != ByResource && by != ByCluster && by != ByNamespace {
		return "", errors.New("use resource, cluster, namespace or label=KEY")
	}
	return by, nil
}

// Label returns the key of a grouping by label.
func (g Grouping) Label() (key string, isLabel bool) {
	return strings.CutPrefix(string(g), "label=")
}

func (g Grouping) keyOf(entry Entry, labels Labels) string {
	switch g {
	case ByResource:
		return entry.Resource.String()
	case ByCluster:
		return entry.Cluster
	case ByNamespace:
		return cmp.Or(entry.Resource.Namespace, ClusterScoped)
	}
	key, _ := g.Label()
	return cmp.Or(labels.Resources[entry.Resource][key], labels.Namespaces[entry.Resource.Namespace][key], labels.Clusters[entry.Cluster][key], Unlabelled)
}

// Row is the sum of some entries.
type Row struct {
	Key string `json:"key,omitempty"`

	v1alpha1.Amounts `json:",inline"`

	// Stale says that some of it is what a silent cluster reported last.
	Stale bool `json:"stale"`
}

func (r *Row) add(entry Entry) {
	Add(&r.Amounts, entry.Amounts)
	r.Stale = r.Stale || entry.Stale
}

// Table is usage in groups.
type Table struct {
	By Grouping `json:"by"`
	// Rows are sorted by key.
	Rows  []Row `json:"rows"`
	Total Row   `json:"total"`
}

// Group sums entries up. Its total is the same for every grouping.
func Group(entries []Entry, by Grouping, labels Labels) Table {
	table, rows := Table{By: by, Rows: []Row{}}, map[string]*Row{}
	for _, entry := range entries {
		key := by.keyOf(entry, labels)
		if rows[key] == nil {
			rows[key] = &Row{Key: key}
		}
		rows[key].add(entry)
		table.Total.add(entry)
	}
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		table.Rows = append(table.Rows, *rows[key])
	}
	return table
}
