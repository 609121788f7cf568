// Command greeter is the smallest of operators: it answers each Greeting of its namespace in that Greeting's status.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

const greetings = "/apis/example.com/v1/namespaces/greeter/greetings"

func main() {
	log.Fatal(run(context.Background()))
}

func run(ctx context.Context) error {
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	config.NegotiatedSerializer = serializer.NewCodecFactory(runtime.NewScheme())
	api, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return err
	}
	stream, err := api.Get().AbsPath(greetings).Param("watch", "true").Stream(ctx)
	if err != nil {
		return err
	}
	for events := json.NewDecoder(stream); ; {
		var event struct {
			Object struct {
				Metadata struct{ Name string }
				Spec     struct{ To string }
			}
		}
		if err := events.Decode(&event); err != nil {
			return err
		}
		status := fmt.Appendf(nil, `{"status":{"answer":"Hello, %s","conditions":[{"type":"Ready","status":"True"}]}}`, event.Object.Spec.To)
		if _, err := api.Patch(types.MergePatchType).AbsPath(greetings, event.Object.Metadata.Name, "status").Body(status).DoRaw(ctx); err != nil {
			log.Print(err)
		}
	}
}
