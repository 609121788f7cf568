//go:build kind

package dashboard_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/screen"
)

// BenchmarkAThousandClusters has an App on every one of them.
func BenchmarkAThousandClusters(b *testing.B) {
	s := bareHub(b)
	populate(s, manyClusters)
	page := screen.Open(b, s.StartNave("ui").AwaitLine("http://"))
	page.Use("nav [data-name=clusters]")
	page.Shows(".figures", "of 1,000")
	// Unlike Shows, this does not pause between looks.
	await := func(selector string) { page.Do(chromedp.WaitReady(chromedp.CSS(selector))) }

	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			page.Do(chromedp.Reload())
			await("#clusters")
		}
		b.ReportMetric(float64(page.Count("*")), "elements")
	})
	b.Run("change", func(b *testing.B) {
		spoke := &v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: edge(0)}}
		for i := 0; b.Loop(); i++ {
			patch := fmt.Appendf(nil, `{"status": {"agentVersion": "v%d"}}`, i)
			rig.Must(b, s.Client().Status().Patch(b.Context(), spoke, client.RawPatch(types.MergePatchType, patch)))
			await(fmt.Sprintf("[title='Agent v%d']", i))
		}
	})
	b.Run("grid-and-back", func(b *testing.B) {
		for b.Loop() {
			page.Type("2")
			await("#grid")
			page.Type("1")
			await("#clusters")
		}
	})
}
