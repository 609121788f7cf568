package placement

// Admits reports whether the cluster takes new work from a namespace with these labels. With an invalid namespaceSelector it takes
// none, so a typing error does not show a private cluster to every tenant.
func (c *Cluster) Admits(namespaceLabels map[string]string) bool {
	return !c.unreadable && c.admits(&Request{NamespaceLabels: namespaceLabels})
}

// SelectorInvalid reports whether the namespaceSelector does not parse.
func (c *Cluster) SelectorInvalid() bool {
	return c.unreadable
}

// Selective reports whether Admits depends on the labels that it is given.
func (c *Cluster) Selective() bool {
	return c.namespaces != nil
}

// openTo is Admits for a resource, which may have no namespace.
func (c *Cluster) openTo(request *Request) bool {
	return request.ClusterScoped || c.Admits(request.NamespaceLabels)
}

// knownTo reports whether a decision may consider the cluster. The decision's messages go into a status that the tenant reads, so
// they must not depend on a cluster that is closed to the tenant and does not run the resource.
func (c *Cluster) knownTo(request *Request) bool {
	return c.openTo(request) || request.Current[c.Name].Share.Active
}

// OpenClusters returns the clusters that admit the request's namespace, and are not leaving the fleet.
func (r *Request) OpenClusters(fleet []*Cluster) []*Cluster {
	var open []*Cluster
	for _, c := range fleet {
		if !c.Leaving && c.openTo(r) {
			open = append(open, c)
		}
	}
	return open
}
