// Package kubeconfig reads and writes a fleet's own kubeconfig files. It never consults the user's.
package kubeconfig

import (
	"fmt"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Access is one identity on one cluster.
type Access struct {
	// Name names the context, and its cluster and user.
	Name    string
	Cluster *clientcmdapi.Cluster
	User    *clientcmdapi.AuthInfo
}

// Write writes a file with a context for each Access. The first is current.
func Write(path string, current Access, others ...Access) error {
	config := clientcmdapi.NewConfig()
	config.CurrentContext = current.Name
	for _, access := range append([]Access{current}, others...) {
		config.Clusters[access.Name] = access.Cluster
		config.AuthInfos[access.Name] = access.User
		config.Contexts[access.Name] = &clientcmdapi.Context{Cluster: access.Name, AuthInfo: access.Name}
	}
	return clientcmd.WriteToFile(*config, path)
}

// Read returns the current context of a file.
func Read(path string) (Access, error) {
	config, err := clientcmd.LoadFromFile(path)
	if err != nil {
		return Access{}, err
	}
	current, ok := config.Contexts[config.CurrentContext]
	if !ok {
		return Access{}, fmt.Errorf("%s has no current context", path)
	}
	return Access{Name: config.CurrentContext, Cluster: config.Clusters[current.Cluster], User: config.AuthInfos[current.AuthInfo]}, nil
}

// RESTConfig returns the current context of a file as a configuration without a client-side rate limit.
func RESTConfig(path string) (*rest.Config, error) {
	file, err := clientcmd.LoadFromFile(path)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	config.QPS = -1
	return config, nil
}

// Client returns a client for the current context of a file.
func Client(path string) (*kubernetes.Clientset, error) {
	config, err := RESTConfig(path)
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(config)
}
