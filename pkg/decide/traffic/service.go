package traffic

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/schedule"
)

const (
	// confirmPatience bounds how long a withdrawal waits for the importers to confirm it.
	confirmPatience = time.Minute
	// quietAfter is the time that kube-proxy gets to follow a confirmed withdrawal, and requests to end.
	quietAfter = 5 * time.Second
	// restorePatience bounds how long a hub that was restored without statuses waits for the exporters to report again.
	restorePatience = 2 * time.Minute
	// singletonPatience is how long an import outlives its last export while a singleton may be moving.
	singletonPatience = 10 * time.Minute
)

// Service is all that the decision on one exported Service depends on.
type Service struct {
	Moment
	Namespace string
	// NamespaceLabels are those of the hub's namespace of that name.
	NamespaceLabels map[string]string
	// Members need only have the clusters that import or export the Service, or have a link for it.
	Members []Member
	// Singleton says that the resource of the Stored import still exists, and has atMostOnce. Such work stops before it starts
	// elsewhere, and its Service must not lose its addresses meanwhile.
	Singleton bool
}

// Stored returns the import that the clusters were last given, or nil.
func (s *Service) Stored() *v1alpha1.ImportedService {
	for i := range s.Members {
		if imported := s.Members[i].stored().Spec.Import; imported != nil {
			return imported
		}
	}
	return nil
}

// lingering returns the import of a Service without exports.
func (s *Service) lingering(recheckAt *time.Time) *v1alpha1.ImportedService {
	if !s.Singleton || s.Stored() == nil {
		return nil
	}
	imported := *s.Stored()
	imported.Sources, imported.Until = nil, cmp.Or(imported.Until, s.in(singletonPatience))
	if schedule.Reached(recheckAt, imported.Until.Time, s.Now) {
		return nil
	}
	return &imported
}

// Member is one cluster.
type Member struct {
	Host
	// Open says that the cluster has the namespace open to nave, and Exports that it has a ServiceExport there.
	Open, Exports bool
	// Link is nil if the cluster's mailbox has none.
	Link *v1alpha1.ServiceLink
	// Unconfirmed counts the links in the cluster's mailbox that have ended, and wait for its agent to confirm that.
	Unconfirmed int
}

// exporting takes no new export from a cluster that has left very many ended links unconfirmed. Otherwise a spoke could fill
// the hub by listing ever new names.
func (m *Member) exporting() bool {
	return m.Exports && (m.Link != nil || m.Unconfirmed < v1alpha1.MaxIndexed)
}

// Links is what to write for one Service.
type Links struct {
	// Changes are written first. Last follows, since it starts the time that a withdrawal takes.
	Changes, Last []LinkChange
	// RecheckAt is when time alone may change the decision, or zero.
	RecheckAt time.Time
}

// LinkChange is one write of a ServiceLink.
type LinkChange struct {
	*Member
	// Spec is nil to delete the link.
	Spec *v1alpha1.ServiceLinkSpec
}

func (m *Member) stored() (link v1alpha1.ServiceLink) {
	if m.Link != nil {
		link = *m.Link
	}
	return link
}

func (m *Member) storedVerdict() (verdict v1alpha1.ExportVerdict) {
	if stored := m.stored().Spec.Export; stored != nil {
		verdict = *stored
	}
	return verdict
}

// holds reports whether the member's agent has confirmed a spec.
func (m *Member) holds(spec *v1alpha1.ServiceLinkSpec) bool {
	return m.Link != nil && m.Link.Status.ObservedGeneration == m.Link.Generation && equality.Semantic.DeepEqual(&m.Link.Spec, spec)
}

// admits reports whether a cluster may import and export in the namespace. An invalid namespaceSelector changes nothing.
func (s *Service) admits(m *Member) bool {
	return !names.Reserved(s.Namespace) && (m.Admits(s.NamespaceLabels) || m.SelectorInvalid() && m.stored().Spec.Import != nil)
}

// DecideLinks merges the exports of a Service, and returns the writes that bring each cluster its import.
func DecideLinks(s Service) (links Links) {
	forgotten := slices.ContainsFunc(s.Members, func(m Member) bool {
		return m.storedVerdict().State == v1alpha1.ExportListed && m.Link.Status.ObservedGeneration == 0
	})
	if forgotten && !schedule.Reached(&links.RecheckAt, s.WatchedSince.Add(restorePatience), s.Now) {
		return links
	}
	exports := s.exports(&links.RecheckAt)
	imported := importOf(exports)
	if imported == nil {
		imported = s.lingering(&links.RecheckAt)
	}
	specs, withdrawing := map[*Member]*v1alpha1.ServiceLinkSpec{}, false
	verdicts := map[*Member]*v1alpha1.ExportVerdict{}
	for _, e := range exports {
		verdicts[e.Member] = &e.verdict
		if e.verdict.State == v1alpha1.ExportWithdrawn {
			e.verdict.QuietAt = cmp.Or(e.storedVerdict().QuietAt, s.in(confirmPatience))
			withdrawing = withdrawing || s.Now.Before(e.verdict.QuietAt.Time)
		}
	}
	confirmed := true
	for i := range s.Members {
		if m := &s.Members[i]; !m.Leaving {
			specs[m] = s.specFor(m, imported, verdicts[m], withdrawing)
			confirmed = confirmed && (!m.Ready || specs[m] == nil || specs[m].Import == nil || m.holds(specs[m]))
		}
	}
	for i := range s.Members {
		m := &s.Members[i]
		spec, decided := specs[m]
		verdict := verdicts[m]
		withdrawn := verdict != nil && verdict.QuietAt != nil
		if withdrawn && confirmed && s.in(quietAfter).Before(verdict.QuietAt) {
			verdict.QuietAt = s.in(quietAfter)
		}
		switch {
		case !decided, m.Link == nil && spec == nil, m.Link != nil && equality.Semantic.DeepEqual(&m.Link.Spec, spec):
		case withdrawn:
			links.Last = append(links.Last, LinkChange{m, spec})
		default:
			links.Changes = append(links.Changes, LinkChange{m, spec})
		}
	}
	return links
}

// in returns a time to store. It is rounded up, since the API keeps whole seconds.
func (m Moment) in(delay time.Duration) *metav1.Time {
	return new(metav1.NewTime(m.Now.Add(delay + time.Second - 1).Truncate(time.Second).UTC()))
}

// exports returns the clusters' exports, oldest first. Those that take no part in the import have no ExportedService.
func (s *Service) exports(recheckAt *time.Time) (exports []*export) {
	var refused []*export
	for i := range s.Members {
		m := &s.Members[i]
		e, reported := &export{Member: m}, m.stored().Status.Export
		switch {
		case m.Network == nil || m.Leaving || !m.exporting():
		case !s.admits(m):
			e.refuse("the cluster does not admit this namespace; see the SpokeCluster's spec.namespaceSelector")
			refused = append(refused, e)
		case reported == nil:
		default:
			if err := checkProperties(reported.ServiceProperties); err != nil {
				e.refuse(err.Error())
				refused = append(refused, e)
				continue
			}
			e.ExportedService = reported
			e.standing = s.standingOf(m.Host, m.storedVerdict().State == v1alpha1.ExportListed, recheckAt)
			exports = append(exports, e)
		}
	}
	slices.SortFunc(exports, func(a, b *export) int { return cmp.Or(a.Created.Compare(b.Created.Time), cmp.Compare(a.Name, b.Name)) })
	return append(exports, refused...)
}

// importOf completes the exports' verdicts. It returns nil if no export takes part.
func importOf(exports []*export) *v1alpha1.ImportedService {
	exports = slices.DeleteFunc(slices.Clone(exports), func(e *export) bool { return e.ExportedService == nil })
	if len(exports) == 0 {
		return nil
	}
	// A cluster that has failed cannot follow a change of the Service, so it must not outvote those that can.
	voters := slices.DeleteFunc(slices.Clone(exports), func(e *export) bool { return e.standing >= overdue })
	if len(voters) == 0 {
		voters = exports
	}
	var properties []v1alpha1.ServiceProperties
	for _, e := range voters {
		properties = append(properties, e.ServiceProperties)
	}
	merged, conflicts := merge(properties)
	for _, e := range exports {
		if len(conflicts) > 0 {
			e.verdict.Conflicts, e.verdict.Oldest = conflicts, voters[0].Name
		}
		e.sift(merged)
	}
	return &v1alpha1.ImportedService{ServiceProperties: merged, Resource: voters[0].Resource, Sources: list(exports)}
}

// specFor returns nil for a cluster that needs no link, and has confirmed that it has nothing left of the one that it had.
func (s *Service) specFor(m *Member, imported *v1alpha1.ImportedService, verdict *v1alpha1.ExportVerdict, confirm bool) *v1alpha1.ServiceLinkSpec {
	spec, stored := &v1alpha1.ServiceLinkSpec{Export: verdict}, m.stored().Spec
	if s.admits(m) && m.Open {
		spec.Import = imported
	}
	exposes := s.admits(m) && m.Network != nil && m.exporting()
	if exposes || spec.Import != nil {
		spec.Network = m.Network
	}
	spec.Unimport = spec.Import == nil && (stored.Import != nil || stored.Unimport)
	if exposes || spec.Import != nil || verdict != nil {
		// Taking the request back would cost a write, so it stays until the import changes.
		spec.Confirm = spec.Import != nil && (confirm || stored.Confirm && equality.Semantic.DeepEqual(stored.Import, spec.Import))
		return spec
	}
	spec.Confirm = true
	if m.Link == nil || m.holds(spec) {
		return nil
	}
	return spec
}

// Callers says whether other clusters may still send callers to the export in a link. If so, it completes "the cluster keeps its
// replicas until ...", and brings recheckAt forward to when that ends, if that is known.
func Callers(link *v1alpha1.ServiceLink, now time.Time, recheckAt *time.Time) string {
	_, service := names.Linked(link.Name)
	switch verdict := link.Spec.Export; {
	case verdict == nil:
	case verdict.Needed:
		return "another cluster serves the exported Service " + service + ", for which that cluster needs spec.network"
	case verdict.State == v1alpha1.ExportListed, verdict.QuietAt != nil && !schedule.Reached(recheckAt, verdict.QuietAt.Time, now):
		return "the other clusters have stopped sending it callers of " + service
	}
	return ""
}
