package testbed

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"nave.dev/nave/hack/internal/kubeconfig"
	"nave.dev/nave/hack/internal/process"
)

// replicasAnnotation remembers, across invocations, how many replicas a stopped Deployment had.
const replicasAnnotation = "testbed.nave.dev/replicas"

// deployment is nave's Deployment on one cluster, as it was when read.
type deployment struct {
	client kubernetes.Interface
	object *appsv1.Deployment
}

func (f *Fleet) naveDeployment(ctx context.Context, cluster string) (deployment, error) {
	client, err := kubeconfig.Client(f.Kubeconfig(cluster))
	if err != nil {
		return deployment{}, err
	}
	name := "nave-spoke"
	if cluster == Hub {
		name = "nave-hub"
	}
	object, err := client.AppsV1().Deployments(naveNamespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return deployment{}, fmt.Errorf("find nave's Deployment on %s: %w", cluster, err)
	}
	return deployment{client: client, object: object}, nil
}

func (d deployment) scaleToZero(ctx context.Context) error {
	replicas := *d.object.Spec.Replicas
	if replicas == 0 {
		return nil
	}
	return d.patch(ctx, fmt.Sprintf(`{"metadata":{"annotations":{%q:"%d"}},"spec":{"replicas":0}}`, replicasAnnotation, replicas))
}

func (d deployment) scaleBack(ctx context.Context) error {
	if *d.object.Spec.Replicas > 0 {
		return nil
	}
	replicas, err := strconv.Atoi(d.object.Annotations[replicasAnnotation])
	if err != nil {
		replicas = 1
	}
	return d.patch(ctx, fmt.Sprintf(`{"metadata":{"annotations":{%q:null}},"spec":{"replicas":%d}}`, replicasAnnotation, replicas))
}

func (d deployment) patch(ctx context.Context, patch string) error {
	_, err := d.client.AppsV1().Deployments(naveNamespace).Patch(ctx, d.object.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	return err
}

// evict cuts the pods' grace period short, and returns nil once none is left. A period of zero would remove a pod from
// the API while its process still ran.
func (d deployment) evict(ctx context.Context) error {
	pods := d.client.CoreV1().Pods(naveNamespace)
	left, err := pods.List(ctx, d.podSelector())
	if err != nil || len(left.Items) == 0 {
		return err
	}
	if err := pods.DeleteCollection(ctx, *metav1.NewDeleteOptions(1), d.podSelector()); err != nil {
		return err
	}
	return errors.New("pod " + left.Items[0].Name + " is still there")
}

// log quotes the end of each pod's log. For a pod that never started, the API server's refusal gives the cause.
func (d deployment) log(ctx context.Context) string {
	pods, err := d.client.CoreV1().Pods(naveNamespace).List(ctx, d.podSelector())
	if err != nil {
		return process.Quote(err.Error())
	}
	if len(pods.Items) == 0 {
		return process.Quote("the Deployment " + d.object.Name + " has no pod")
	}
	var quotes []string
	for _, pod := range pods.Items {
		result := d.client.CoreV1().Pods(naveNamespace).GetLogs(pod.Name, &corev1.PodLogOptions{}).Do(ctx)
		text, _ := result.Raw()
		if err := result.Error(); err != nil {
			text = fmt.Appendf(nil, "pod %s is %s: %v", pod.Name, pod.Status.Phase, err)
		}
		quotes = append(quotes, process.Quote(string(text)))
	}
	return strings.Join(quotes, "\n")
}

func (d deployment) podSelector() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(d.object.Spec.Selector)}
}
