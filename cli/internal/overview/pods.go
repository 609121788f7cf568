package overview

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/tunnel"
)

// Pods is all that `nave pods` shows.
type Pods struct {
	Pods []tunnel.Pod `json:"pods"`
	// Incomplete names the clusters whose pods may be missing.
	Incomplete []string `json:"incomplete,omitempty"`

	// Namespaces says that the pods may be in several namespaces.
	Namespaces bool `json:"-"`
	// Wide adds each pod's address and images.
	Wide bool `json:"-"`
}

// Page lays the pods out.
func (list Pods) Page() *page.Page {
	p := &page.Page{}
	if len(list.Pods)+len(list.Incomplete) == 0 {
		p.Line(page.Plain.Of("No pods."))
	}
	page.Table(p, list.Pods, []string{"NAMESPACE", "CLUSTER", "POD", "RESOURCE", "READY", "STATUS", "RESTARTS", "AGE", "NODE", "IP", "IMAGES"}, func(pod tunnel.Pod) page.Row {
		namespace := page.Plain.Of(pod.Namespace).If(list.Namespaces)
		tone := page.Warning
		if pod.Ready == pod.Containers || pod.Status == "Completed" {
			tone = page.Good
		}
		return page.Row{
			namespace, page.Plain.Of(pod.Cluster), page.Strong.Of(pod.Name), page.Plain.Of(Reference(pod.Resource)),
			page.Plain.F("%d/%d", pod.Ready, pod.Containers), tone.Of(pod.Status), page.Plain.F("%d", pod.Restarts),
			page.Plain.Of(duration.HumanDuration(max(time.Since(pod.Created), 0))), page.Plain.Of(pod.Node),
			page.Plain.Of(pod.IP).If(list.Wide), page.Plain.Of(imagesOf(pod)).If(list.Wide),
		}
	})
	return p
}

// imagesOf lists each of a pod's images once, with those of its init containers last.
func imagesOf(pod tunnel.Pod) string {
	var images []string
	for _, init := range []bool{false, true} {
		for _, image := range pod.Images {
			if image.Init == init && !slices.Contains(images, image.Image) {
				images = append(images, image.Image)
			}
		}
	}
	return strings.Join(images, ",")
}
