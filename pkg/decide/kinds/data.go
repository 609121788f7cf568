package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
)

// Data says what ties content to the cluster that it runs on. Its zero value says that nothing does. It is a stored format.
type Data struct {
	// Claims says that the content has PersistentVolumeClaims or PersistentVolumes, or pods that mount a claim.
	Claims bool `json:"claims,omitempty"`
	// Object names the first other object that may hold data, such as an operator's database.
	Object string `json:"object,omitempty"`
	// Unread says that the content could not be looked at, and so may hold anything.
	Unread bool `json:"unread,omitempty"`
}

// DataOf judges the objects that one cluster gets.
func DataOf(objects []*unstructured.Unstructured) (data Data) {
	scratch := map[assignment.Ref]bool{}
	for _, object := range objects {
		if catalog.DeclaredStateless(object) {
			scratch[assignment.RefOf(object)] = true
		}
	}
	for _, object := range objects {
		ref := assignment.RefOf(object)
		if scratch[ref] {
			continue
		}
		claims := catalog.PVCsOf(object)
		data.Claims = data.Claims || ref.IsVolume() || claims.Templates || slices.ContainsFunc(claims.Names, func(name string) bool {
			return !scratch[assignment.Ref{Kind: "PersistentVolumeClaim", Namespace: ref.Namespace, Name: name}]
		})
		if data.Object == "" && catalog.MayHoldData(object) {
			data.Object = ref.String()
		}
	}
	return data
}

// Or returns what ties either of two contents.
func (d Data) Or(other Data) Data {
	if d.Object == "" {
		d.Object = other.Object
	}
	d.Claims, d.Unread = d.Claims || other.Claims, d.Unread || other.Unread
	return d
}

// BeyondClaims reports whether there may be data in objects that a spoke deletes unless it is told to keep them.
func (d Data) BeyondClaims() bool {
	return d.Object != "" || d.Unread
}

// String completes "stays for ...". It is empty if there is no data.
func (d Data) String() string {
	switch {
	case d.Claims:
		return "its volume claims"
	case d.Object != "":
		return "the data that " + d.Object + " may hold (if it holds none, annotate it with " + v1alpha1.AnnotationStateless + `: "true")`
	case d.Unread:
		return "the data that it may hold, since the hub cannot read the revision that it runs"
	}
	return ""
}
